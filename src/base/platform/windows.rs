//! Windows.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use win32job::{ExtendedLimitInfo, Job};
use windows_sys::Win32::Foundation::{CloseHandle, HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{SetConsoleCP, SetConsoleOutputCP};
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_NO_WINDOW: u32 = 0x800_0000;

pub const HOME_VARIABLE: &str = "USERPROFILE";
pub const MANAGED_SETTINGS: &str = r"C:\Program Files\ClaudeCode\managed-settings.json";

pub fn never_blocking(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

/// Files in a user's profile inherit its access list.
pub fn private(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn finder(folder: &Path) -> impl Fn(&Path) -> bool + Sync + use<> {
    let folder = folder.to_owned();
    move |relative| folder.join(relative).exists()
}

pub fn read_stdin(buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut bytes = vec![0; buffer.len()];
    std::thread::Builder::new().spawn(move || sender.send((io::stdin().read(&mut bytes), bytes)))?;
    let Ok((count, bytes)) = receiver.recv_timeout(timeout) else { return Ok(0) };
    buffer.copy_from_slice(&bytes);
    count
}

pub fn duplicate_stdio() -> io::Result<(File, File)> {
    Ok((io::stdin().as_handle().try_clone_to_owned()?.into(), io::stdout().as_handle().try_clone_to_owned()?.into()))
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("cmd");
    // Otherwise a project's own `kubectl.bat` would run in place of the program that the user meant.
    command.env("NoDefaultCurrentDirectoryInExePath", "1").env("PYTHONUTF8", "1");
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{script}\""));
    command
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW)
}

/// It shares the helper's console, and so its code page.
pub fn as_command(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// A child with all that it starts. Windows ends them when their job is closed, at the latest as we exit.
pub struct Tree(Mutex<Option<Job>>);

impl Tree {
    pub fn of(child: &Child) -> Self {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).ok();
        Self(Mutex::new(job.filter(|job| job.assign_process(child.as_raw_handle() as isize).is_ok())))
    }

    pub fn kill(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// Its parent's job has done that already.
pub fn kill_own_tree() {}

/// A helper that inherited our streams would hold them open, and Claude Code waits until they close.
#[expect(unsafe_code)]
pub fn prepare_process() {
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: The call takes no pointer to our memory, and merely fails for a handle that is not valid.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Has programs print UTF-8. Only a helper may call this, since its console is its own.
#[expect(unsafe_code)]
pub fn prepare_for_commands() {
    const UTF_8: u32 = 65001;
    // SAFETY: Both calls take only a number.
    unsafe { (SetConsoleCP(UTF_8), SetConsoleOutputCP(UTF_8)) };
}

/// Claude Code runs a status line through Git Bash, or without that through PowerShell.
pub fn clients_shell(script: &str) -> Command {
    // The `bash` on the PATH may be WSL's.
    let beside_git = || Some(which::which_global("git").ok()?.parent()?.parent()?.join("bin/bash.exe"));
    let bash = std::env::var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from).or_else(beside_git);
    let (program, flags) = match bash.filter(|bash| bash.is_file()) {
        Some(bash) => (bash, &["-c"][..]),
        None => ("powershell".into(), &["-NoProfile", "-Command"][..]),
    };
    let mut command = Command::new(program);
    command.args(flags).arg(script);
    command
}

/// The file that Git Bash means by this word: it spells `C:/` as `/c/`, and may leave out `.exe`.
pub fn program_file(word: PathBuf) -> PathBuf {
    let text = word.to_string_lossy();
    let file = match text.as_bytes() {
        [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:{}", char::from(*drive), &text[2..]).into()
        }
        _ => word.clone(),
    };
    Some(file.with_added_extension("exe")).filter(|longer| longer.is_file()).unwrap_or(file)
}

pub fn in_background(command: &mut Command) -> &mut Command {
    const BELOW_NORMAL_PRIORITY_CLASS: u32 = 0x4000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW | BELOW_NORMAL_PRIORITY_CLASS)
}

/// It is `None` if no such process runs. How Claude Code notes a process's start here is not known.
#[expect(unsafe_code)]
pub fn process_start(pid: u32) -> Option<Option<String>> {
    // SAFETY: The handle is checked, used while it is open, and closed once.
    let is_running = unsafe {
        let process = OpenProcess(PROCESS_SYNCHRONIZE, 0, pid);
        let is_running = !process.is_null() && WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
        if !process.is_null() {
            CloseHandle(process);
        }
        is_running
    };
    is_running.then_some(None)
}

/// A helper was started at its priority.
pub fn lower_priority() {}

pub fn prepare_for_plugin() {}

/// Git Bash eats backslashes.
pub fn shell_path(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/")
}
