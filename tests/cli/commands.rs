//! Shell commands and git status in templates.

use super::*;

#[test]
fn output_is_plain_text_and_is_reused_for_a_while() {
    let mut home = Home::new();
    let run = r#"echo x >> runs; grep -o 'Opus 5.5'; printf '\033[31m%s' $(wc -l < runs)"#;
    home.config(&format!("[commands.who]\nrun = '''{run}'''\nevery = '1h'"));
    assert_eq!([home.render("{{ commands.who }}"), home.render("{{ commands.who }}")], ["Opus 5.5 1"; 2]);
    home.now += 3600;
    eventually(|| home.render("{{ commands.who }}") == "Opus 5.5 2");
}

#[test]
fn a_slow_command_finishes_in_the_background_one_run_at_a_time() {
    let home = Home::new().with_budget("250ms");
    let run = "echo x >> runs; until [ -e go ]; do sleep 0.02; done; echo late";
    home.config(&format!("[commands.slow]\nrun = '{run}'\nevery = '1h'\ntimeout = '1m'"));
    for _ in 0..3 {
        assert_eq!(home.render("[{{ commands.slow }}]"), "[]");
    }
    home.write("shop/go", "");
    eventually(|| home.render("[{{ commands.slow }}]") == "[late]");
    assert_eq!(read(home.path("shop/runs")), "x\n");
}

#[test]
fn a_command_is_killed_with_its_children_at_its_timeout() {
    let home = Home::new();
    home.config("[commands.stuck]\nrun = 'sleep 600 & echo $! >> pids; wait'\nevery = '1h'\ntimeout = '1s'");
    eventually(|| home.render("{{ commands.stuck }}").ends_with("! commands.stuck: killed after 1s"));
    eventually(|| have_ended(&home.path("shop/pids")));
}

#[test]
fn git_counts_come_without_touching_the_index() {
    let home = Home::new();
    let script =
        "git init -qb main; echo 1 > a; echo 1 > same; git add .; git -c user.name=a -c user.email=a@b commit -qm one
        git branch base; git branch -u base; git -c user.name=a -c user.email=a@b commit -qm two --allow-empty
        echo 2 > a; echo 1 > b; echo 1 > c; git add b c; echo 1 > d; touch -t 200101010101 same";
    finish(home.program("sh").args(["-ec", script]));
    let index = || std::fs::read(home.path("shop/.git/index")).unwrap();
    let before = index();
    assert_eq!(
        home.render("{{ [git.staged, git.modified, git.untracked, git.ahead, git.behind] }}"),
        "[2, 1, 1, 1, 0]"
    );
    assert!(index() == before);
}

#[test]
fn a_commands_background_children_end_with_it() {
    let home = Home::new();
    home.config("commands.quick.run = 'sleep 600 & echo $! > pids; echo done'");
    assert_eq!(home.render("{{ commands.quick }}"), "done");
    eventually(|| have_ended(&home.path("shop/pids")));
}
