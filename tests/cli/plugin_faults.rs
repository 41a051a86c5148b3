//! Whatever a plugin does costs only its own cells.

use super::*;

fn with_faulty(fault: &str) -> Home {
    let home = busy_home();
    let library = libraries::c(&home, "tests/fixtures/faulty.c", fault);
    home.config(&format!("plugins.odd.path = {library:?}"));
    home
}

#[test]
fn each_fault_is_named_under_a_whole_table() {
    let faults = [
        ("SEGFAULT", "crashed (signal: 11"),
        ("OVERFLOW", "crashed (signal: "),
        ("EXIT", "exited (exit status: 3)"),
        ("SCRIBBLE", "sent a reply that makes no sense"),
        ("BAD_UTF8", "gave text that is not UTF-8"),
        ("HUGE_TEXT", "gave text longer than 4096 bytes"),
        ("NEXT_ABI", "built for ABI version 2; this release has 1"),
    ];
    for (fault, message) in faults {
        let home = with_faulty(fault);
        let table = home.run(&[]);
        assert_has(&table, "[run]   Run the tests      400      4K");
        assert_has(last_line(&table), &format!("! plugin odd: {message}"));
        assert_has(&home.run(&["plugin", "list"]), &format!("last error: {message}"));
        assert_eq!(home.files("shop"), [] as [PathBuf; 0]);
    }
}

#[test]
fn printing_and_escape_sequences_go_nowhere() {
    let table = with_faulty("PRINT").run(&[]);
    assert!(table.contains(" fine ") && !table.contains(['\x1b', '!']) && !table.contains("noise"), "{table}");
}

#[test]
fn a_plugin_that_hangs_is_killed_and_then_left_alone() {
    for fault in ["HANG", "HANG_ON_LOAD", "FORK_AND_HANG"] {
        let mut home = with_faulty(fault).with_budget("2s");
        let (table, pids) = (home.run(&[]), home.path("shop/plugin.pids"));
        assert_has(&table, "Run the tests");
        assert_eq!(last_line(&table), "! plugin odd: timed out");
        eventually(|| have_ended(&pids));
        // A slow first start gets a second chance.
        if fault == "HANG_ON_LOAD" {
            assert_eq!(last_line(&home.run(&[])), "! plugin odd: timed out");
        }
        let started = read(&pids);
        assert_eq!(last_line(&home.run(&[])), "! plugin odd: timed out; paused for 30s");
        assert_eq!(read(&pids), started);
        home.now += 31;
        assert_eq!(last_line(&home.run(&[])), "! plugin odd: timed out");
    }
}

#[test]
fn no_process_outlives_a_status_line_that_is_killed() {
    for fault in ["HANG_ON_LOAD", "FORK_AND_HANG"] {
        let home = with_faulty(fault);
        let (mut hook, pids) = (home.command(&[]).spawn().unwrap(), home.path("shop/plugin.pids"));
        eventually(|| pids.exists() && read(&pids).ends_with('\n'));
        hook.kill().unwrap();
        hook.wait().unwrap();
        eventually(|| have_ended(&pids));
    }
}

#[test]
fn a_plugin_is_asked_only_about_rows_that_show() {
    let home = with_faulty("LOG_ROWS").with("STATUS_LINE_MAX_AGENTS", 1);
    home.run(&["--template", "gauge"]);
    assert!(!home.path("shop/plugin.pids").exists());
    assert_eq!(home.run(&[]).matches("fine").count(), 4);
    assert_eq!(read(home.path("shop/plugin.pids")).lines().count(), 4);
}

#[test]
fn a_library_that_the_config_does_not_name_is_never_loaded() {
    let home = busy_home();
    let library = std::fs::read(libraries::c(&home, "tests/fixtures/faulty.c", "HANG_ON_LOAD")).unwrap();
    home.write(home.own("plugins/libodd.so"), &library);
    home.write("shop/libodd.so", &library);
    home.config("plugins.odd.path = 'libodd.so'");
    assert_has(last_line(&home.run(&[])), "status_line/libodd.so: No such file");
    assert!(!home.path("shop/plugin.pids").exists());
}
