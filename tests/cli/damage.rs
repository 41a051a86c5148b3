//! Damage is handled in the file that has it, and no history is overwritten.

use std::fs;

use super::*;

const DAY: i64 = 86_400;

/// A home whose ledger and backup hold 7,000 output tokens that no transcript has any more.
fn create_archived_home() -> Home {
    let home = busy_home();
    home.run(&["sync"]);
    fs::remove_dir_all(home.path("claude/projects")).unwrap();
    fs::remove_dir_all(home.own("data/cache")).unwrap();
    home
}

fn execute(path: &Path, sql: &str) {
    rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_damaged_account_is_named_and_the_own_ledger_is_untouched() {
    let (home, laptop) = (create_archived_home(), create_archived_home());
    let recent = home.write("claude/projects/-blog/recent.jsonl", turn_at("recent", 0, 100).lines());
    home.run(&["sync"]);
    fs::remove_file(recent).unwrap();
    let path = laptop.own("data/ledger.sqlite");
    execute(&path, "UPDATE sums SET output = -1");
    execute(&path, "UPDATE responses SET output = -1");
    home.config(&format!("accounts.laptop = {path:?}"));
    assert_has(&home.failure(&["report", "--by", "day"]), "the account laptop");
    home.config("");
    assert_eq!(total(&home), 7100);
}

#[test]
fn an_account_that_is_the_own_ledger_counts_once_and_blocks_nothing() {
    let home = create_archived_home();
    home.config(&format!("accounts.same = {:?}", home.own("data/ledger.sqlite")));
    home.write("claude/projects/-blog/new.jsonl", turn_at("new", 0, 5).lines());
    assert_eq!(each(&home.json(&["report", "--by", "account"])["rows"], "key"), ["claude"]);
    assert_eq!(query(&home, "SELECT sum(output) FROM sums"), "7005");
}

#[test]
fn parallel_work_in_two_accounts_counts_once() {
    let (home, other) = (Home::new(), Home::new());
    home.main(&turn_at("one", 0, 1));
    other.write("claude/projects/-blog/two.jsonl", turn_at("two", 30, 1).lines());
    home.config(&format!("accounts.other = {:?}", other.path("claude")));
    assert_eq!(home.json(&["report", "--by", "day"])["total"]["work"], 90.0);
}

#[test]
fn an_unreadable_row_is_damage() {
    let damages = [
        "UPDATE sums SET output = -1",
        "UPDATE transcripts SET facts = '{'",
        "UPDATE sessions SET hosts = 'x'",
        "DELETE FROM sums",
    ];
    for damage in damages {
        let mut home = create_archived_home();
        execute(&home.own("data/ledger.sqlite"), damage);
        home.now += 8 * DAY;
        assert_eq!(total(&home), 7000, "{damage}");
        assert!(home.own("data/ledger.sqlite.set-aside").exists(), "{damage}");
    }
}

#[test]
fn a_ledger_with_less_history_never_replaces_the_backup() {
    let (mut home, other) = (create_archived_home(), Home::new());
    fs::write(home.own("data/ledger.sqlite"), "\n").unwrap();
    assert_eq!(total(&home), 7000);
    other.write("claude/projects/-blog/new.jsonl", turn_at("new", 0, 5).lines());
    other.run(&["sync"]);
    fs::copy(other.own("data/ledger.sqlite"), home.own("data/ledger.sqlite")).unwrap();
    home.now += 8 * DAY;
    assert_has(
        &home.run(&["report", "--by", "day"]),
        "the ledger lacks sessions that ledger.backup.sqlite.set-aside has",
    );
    home.config(&format!("accounts.old = {:?}", home.own("data/ledger.backup.sqlite.set-aside")));
    assert_eq!(total(&home), 7005);
}

#[cfg(unix)]
#[test]
fn a_ledger_that_is_a_link_stays_one() {
    let (home, link) = (create_archived_home(), "data/ledger.sqlite");
    let target = home.write("synced/ledger.sqlite", "damaged");
    fs::remove_file(home.own(link)).unwrap();
    std::os::unix::fs::symlink(&target, home.own(link)).unwrap();
    assert_eq!(total(&home), 7000);
    assert_eq!(home.own(link).read_link().unwrap(), target);
}

#[test]
fn a_stray_directory_among_the_requests_does_not_keep_a_helper_running() {
    let home = busy_home();
    fs::create_dir_all(home.own("data/cache/due/@eaDir")).unwrap();
    let mut helper = home.command(&["sync", "--background"]).spawn().unwrap();
    eventually(|| helper.try_wait().unwrap().is_some());
    assert_eq!(query(&home, "SELECT sum(output) FROM sums"), "7000");
}

#[test]
fn a_torn_line_in_the_spool_costs_only_itself() {
    let home = busy_home().with("ANTHROPIC_BASE_URL", "https://relay.example");
    home.write(home.own("data/observations.jsonl"), r#"{"session":"torn","tot"#);
    let lock = fs::File::create(home.write(home.own("data/sync.lock"), "")).unwrap();
    lock.lock().unwrap();
    finish(&mut home.command(&[]));
    fs::remove_dir_all(home.own("data/cache")).unwrap();
    drop(lock);
    home.run(&["sync"]);
    assert_eq!(query(&home, "SELECT group_concat(DISTINCT host) FROM response_details"), "relay.example");
    assert_eq!(read(home.own("data/observations.jsonl")), "");
}
