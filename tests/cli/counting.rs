//! Tokens and context, and finding the files that hold them.

use super::*;

fn turn(name: &str, output: u64) -> Transcript {
    Transcript::new(name).prompt(0, "Go").answer(10, usage(10, output, 0, 0))
}

#[test]
fn the_last_usage_that_is_not_zero_stands_for_a_response() {
    let home = Home::new();
    let streamed = Transcript::new("main").prompt(0, "Go").call(1, "Bash", usage(5, 1, 70, 9)).result(2, "ok");
    home.main(&streamed.again(3, usage(5, 800, 70, 9)).again(4, usage(0, 0, 0, 0)).answer(5, usage(1, 2, 3, 4)));
    let model = home.model();
    assert_eq!((tokens(&model["start"]), tokens(&model["main"])), ([5, 800, 70, 9], [6, 802, 73, 13]));
}

#[test]
fn a_relay_that_never_changes_its_id_still_gives_separate_responses() {
    let home = Home::new();
    let reply = |all: Transcript, n| all.answer(n, usage(n as u64, 100, 0, 0)).with("/message/id", "same");
    home.main(&(1..=20).fold(Transcript::new("main").prompt(0, "Go"), reply));
    assert_eq!(output(&home), 2000);
    assert_eq!(tokens(&home.json(&["report", "--by", "day"])["total"])[1], 2000);
}

#[test]
fn usage_inside_other_records_is_not_counted() {
    let home = Home::new();
    let embedded = turn("inner", 5000).records.remove(1);
    let main = turn("main", 7).record(11, json!({ "data": embedded, "type": "progress" }));
    home.main(&main.result(12, &embedded.to_string()).with("/toolUseResult", embedded));
    assert_eq!(output(&home), 7);
}

#[test]
fn an_advisor_counts_under_its_own_model() {
    let home = Home::new();
    let step = json!({ "type": "advisor_message", "model": SONNET, "input_tokens": 30, "output_tokens": 40 });
    home.main(&turn("main", 7).with("/message/usage/iterations", json!([step])));
    let rows = &home.model()["main"]["rows"];
    assert_eq!(each(rows, "model"), [OPUS, SONNET]);
    assert_eq!(tokens(&rows[1]), [30, 40, 0, 0]);
}

#[test]
fn a_fork_gives_up_its_copies_when_the_original_appears() {
    let (home, main) = (Home::new(), turn("main", 100));
    let fork = main.clone().named("fork").prompt(300, "Aside").answer(330, usage(1, 20, 0, 0));
    home.write(home.main_path(), "");
    home.agent("fork", json!({ "isFork": true }), &fork);
    assert_eq!(output(&home), 120);
    home.main(&main);
    let model = home.model();
    assert_eq!([&model["sum"], &model["agents"][0]].map(|group| tokens(group)[1]), [120, 20]);
    assert_eq!(model["agents"][0]["time"]["total"], 30.0);
}

#[test]
fn agents_are_found_in_nested_and_moved_folders_and_count_once() {
    let home = Home::new();
    home.main(&turn("main", 1));
    home.agent("a", json!({}), &turn("a", 10));
    let moved = format!("claude/projects/-shop-worktree/{SESSION}/subagents");
    home.write(format!("{moved}/agent-a.jsonl"), turn("a", 10).answer(20, usage(1, 100, 0, 0)).lines());
    home.write(format!("{moved}/workflows/w1/agent-b.jsonl"), turn("b", 1000).lines());
    home.write(format!("{moved}/workflows/w1/journal.jsonl"), turn("journal", 50_000).lines());
    home.write(format!("{moved}/agent-cleared.meta.json"), "{}");
    home.input(json!({ "transcript_path": null }));
    assert_eq!(each(&home.model()["agents"], "id"), ["a", "b"]);
    assert_eq!(output(&home), 1111);
}

#[test]
fn a_replaced_meta_file_is_noticed_among_many_agents() {
    let home = Home::new();
    for number in 0..100 {
        home.agent(&format!("a{number:02}"), json!({ "description": "old" }), &turn(&format!("a{number}"), 1));
    }
    assert_eq!(output(&home), 100);
    let replacement = home.write("replacement", json!({ "description": "new" }).to_string());
    std::fs::rename(replacement, home.agent_path("a00").with_extension("meta.json")).unwrap();
    assert_eq!(home.model()["agents"][0]["description"], "new");
}

#[test]
fn damage_costs_only_the_records_that_it_hits() {
    let home = Home::new();
    let [a, b, c, d, e, f] =
        [1, 2, 4, 8, 16, 32].map(|output| turn(&format!("r{output}"), output).records[1].to_string());
    let (surrogate, bad_byte) = (d.replace("Done.", r"\ud83d"), e.split_once("Done.").unwrap());
    let text = format!("\0\0{a}\r\n{}{b}{c}\nnot json\n{surrogate}\n{}", &f[..90], bad_byte.0);
    home.write(home.main_path(), [text.as_bytes(), b"\xff", bad_byte.1.as_bytes(), b"\n", f.as_bytes()].concat());
    assert_eq!(output(&home), 63);
    home.append(home.main_path(), "\n");
    assert_eq!(output(&home), 63);
}

#[test]
fn a_field_of_the_wrong_type_costs_only_itself() {
    let home = Home::new();
    home.main(&turn("main", 7).with("/message/usage/input_tokens", "ten").with("/message/content", 5));
    assert_eq!(tokens(&home.model()["main"]), [0, 7, 0, 0]);
}

#[test]
fn a_field_that_is_read_counts_however_long_it_is() {
    let (home, model) = (Home::new(), "m".repeat(200));
    let precise = format!("2027-01-04T12:00:30.{}Z", "0".repeat(200));
    home.main(&Transcript::new("main").prompt(0, "Go").answer(1, usage(1, 1, 0, 0)).with("/timestamp", precise));
    assert_eq!(home.model()["main"]["time"]["work"], 30.0);
    home.main(&Transcript::new("main").model(&model).answer(1, usage(1, 1, 0, 0)));
    assert_eq!(home.model()["main"]["rows"][0]["model"], model);
}

#[test]
fn a_rewritten_transcript_is_read_afresh() {
    let home = Home::new();
    for (main, expected) in [(turn("one", 500), 500), (turn("two", 6), 6), (turn("longer", 70_000), 70_000)] {
        home.main(&main);
        assert_eq!(output(&home), expected);
    }
}

#[test]
fn context_comes_from_the_input_else_from_the_transcript() {
    let home = Home::new();
    let main = Transcript::new("main").prompt(0, "Go").answer(1, usage(1000, 5, 40_000, 9000));
    let context = |home: &Home| home.render("{{ context.tokens }} {{ context.percent }}");
    home.main(&main);
    assert_eq!(context(&home), "50000 25.0");
    let compacted =
        json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": { "postTokens": 2000 } });
    home.main(&main.record(2, compacted));
    assert_eq!((&*context(&home), &*home.render("{{ compactions.count }}")), ("2000 1.0", "1"));
    let window = json!({ "total_input_tokens": 80_000, "used_percentage": 47 });
    home.input(json!({ "context_window": window, "version": "2.1.100" }));
    assert_eq!(context(&home), "2000 1.0");
    home.input(json!({ "context_window": window }));
    assert_eq!(context(&home), "80000 47.0");
    assert_eq!(context(&home.with("CLAUDE_CODE_CONTEXT_LIMIT", "100K")), "80000 80.0");
}

#[test]
fn a_backlog_is_marked_and_worked_off_over_several_renders() {
    let home = Home::new().with_budget("1ms");
    let step = |all: Transcript, at| all.call(at, "Bash", usage(0, 1000, 0, 0)).result(at, &"x".repeat(20_000));
    home.main(&(1..=400).fold(Transcript::new("main").prompt(0, "Go"), step));
    assert_has(last_line(&home.run(&[])), "! still counting");
    eventually(|| !home.run(&[]).contains("still counting"));
    assert_has(&home.run(&[]), " 400K ");
}
