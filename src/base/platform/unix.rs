//! Linux and macOS.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{AtFlags, Mode, OFlags, statat};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};

pub const HOME_VARIABLE: &str = "HOME";
pub const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub fn never_blocking(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(libc::O_NONBLOCK)
}

pub fn private(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Tells whether a folder has something at a relative path, without walking to the folder each time.
pub fn finder(folder: &Path) -> impl Fn(&Path) -> bool + Sync + use<> {
    let folder = rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    move |relative| folder.as_ref().is_ok_and(|folder| statat(folder, relative, AtFlags::empty()).is_ok())
}

/// The next bytes of stdin; none at its end or after `timeout`.
pub fn read_stdin(buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
    let stdin = io::stdin();
    let ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], timeout.try_into().ok().as_ref())?;
    if ready == 0 { Ok(0) } else { Ok(rustix::io::read(&stdin, buffer)?) }
}

/// Second handles to stdin and stdout.
pub fn duplicate_stdio() -> io::Result<(File, File)> {
    let file = |fd: OwnedFd| File::from(fd);
    Ok((file(io::stdin().as_fd().try_clone_to_owned()?), file(io::stdout().as_fd().try_clone_to_owned()?)))
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script);
    command
}

/// Lets a [`Tree`] reach the command's children, and spares it the signals sent to our group.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// It is `None` if no such process runs. Inside is when it began, as Claude Code notes that, if the system tells.
pub fn process_start(pid: u32) -> Option<Option<String>> {
    if cfg!(target_os = "linux") {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes first, in brackets, and can hold anything.
        let mut fields = stat.rsplit_once(')')?.1.split_ascii_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        return Some(fields.nth(18).map(str::to_owned));
    }
    rustix::process::test_kill_process(Pid::from_raw(pid.try_into().ok()?)?).ok().map(|()| None)
}

/// Prepares a command that a helper runs.
pub fn as_command(command: &mut Command) -> &mut Command {
    own_group(command)
}

/// Prepares a helper that outlives us. It lowers its own priority.
pub fn in_background(command: &mut Command) -> &mut Command {
    own_group(command)
}

/// Lets everything else on the machine go first. Call it before any thread starts.
pub fn lower_priority() {
    let _ = rustix::process::nice(10);
}

/// A child that was started in a group of its own, with all that it starts.
pub struct Tree(Option<Pid>);

impl Tree {
    pub fn of(child: &Child) -> Self {
        Self(Pid::from_raw(child.id() as i32))
    }

    pub fn kill(&self) {
        self.0.inspect(|&group| _ = kill_process_group(group, Signal::KILL));
    }
}

pub fn kill_own_tree() {
    Tree(Some(rustix::process::getpid())).kill();
}

pub fn prepare_process() {}

pub fn prepare_for_commands() {}

/// How Claude Code runs a status line.
pub fn clients_shell(script: &str) -> Command {
    shell(script)
}

/// The file that a shell means by this word.
pub fn program_file(word: PathBuf) -> PathBuf {
    word
}

/// A crash leaves no core file in the user's project, and even a stopped process notices its parent's death.
pub fn prepare_for_plugin() {
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::CONT));
}

/// A path as a POSIX shell wants it.
pub fn shell_path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
