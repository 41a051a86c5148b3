//! `configure` and `install`, driven in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::*;

struct Screen {
    parser: Arc<Mutex<vt100::Parser>>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
}

impl Screen {
    fn open(home: &Home, args: &[&str]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() }).unwrap();
        let model = home.command(args);
        let mut command = CommandBuilder::new(model.get_program());
        command.args(model.get_args());
        command.cwd(home.path("shop"));
        command.env_clear();
        model.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        let (parser, mut output) = (
            Arc::new(Mutex::new(vt100::Parser::new(40.try_into().unwrap(), 120.try_into().unwrap(), 0))),
            pair.master.try_clone_reader().unwrap(),
        );
        let (shared, mut bytes) = (parser.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..count]);
            }
        });
        let child = pair.slave.spawn_command(command).unwrap();
        Self { parser, keys: pair.master.take_writer().unwrap(), child, master: pair.master }
    }

    #[track_caller]
    fn press(&mut self, keys: &str, expected: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
        let (began, shown) = (Instant::now(), || self.parser.lock().unwrap().screen().contents());
        while !shown().contains(expected) && began.elapsed() < Duration::from_secs(20) {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_has(&shown(), expected);
    }

    fn ends_with_the_terminal_restored(mut self) {
        assert!(self.child.wait().unwrap().success());
        assert!(!self.parser.lock().unwrap().screen().alternate_screen());
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}

#[test]
fn from_nothing_to_an_installed_line_of_ones_own() {
    let home = busy_home();
    home.config("# Mine.\nmax_agents = 9 # Nine.\n");
    let mut screen = Screen::open(&home, &["configure"]);
    screen.press("", "Your newest session at 80x24");
    screen.press("pgauge\r", "context_left");
    screen.press("aclock\r", "model  clock  context_left");
    screen.press("<", "1 clock  model");
    screen.press("]", "2 clock");
    screen.press("\x1b[Ax", "1 context_left");
    screen.press("u", "1 model  context_left");
    screen.press("vtable\rcshare\r", "share");
    screen.press("tnord\ri", "Installed in");
    screen.ends_with_the_terminal_restored();
    insta::assert_snapshot!(read(home.own("config.toml")));
    assert_has(&home.run(&[]), "12:10");
    assert_has(&read(home.path("claude/settings.json")), "statusLine");
}

#[test]
fn leaving_the_editor_changes_nothing() {
    for keys in ["x\x03", "xqq"] {
        let home = Home::new();
        let mut screen = Screen::open(&home, &["configure"]);
        screen.press("", "A sample at 120x40");
        screen.press(keys, "Nothing was changed.");
        screen.ends_with_the_terminal_restored();
        assert!(!home.own("config.toml").exists());
    }
}

#[test]
fn the_editor_never_overwrites_a_file_that_has_changed() {
    let home = Home::new();
    let mut screen = Screen::open(&home, &["configure"]);
    screen.press("", "Segments");
    home.config("max_agents = 3");
    screen.press("s", "has changed meanwhile");
    screen.press("\x03", "Nothing was changed.");
    assert_eq!(read(home.own("config.toml")), "max_agents = 3");
}

#[test]
fn install_offers_the_looks() {
    let home = Home::new();
    let mut screen = Screen::open(&home, &["install"]);
    screen.press("", "This is overview");
    screen.press("4\r", "42% left");
    screen.press("\r", "Installed in");
    let config = read(home.own("config.toml"));
    assert!(config.contains("template = \"gauge\"") && config.contains("builtin"), "{config}");
}
