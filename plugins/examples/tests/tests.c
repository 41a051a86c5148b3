/* Shows whether each agent's last test run passed or failed. */
#include <stdio.h>
#include <string.h>

#include "status_line_plugin.h"

static const char *const runners[] = {
    "cargo test", "cargo nextest", "npm test", "npm run test", "pnpm test", "yarn test", "bun test", "pytest",
    "unittest",   "go test",       "make test", "make check",  "ctest",     "mvn test",  "gradle test", "gradlew test",
    "dotnet test", "rspec",        "jest",      "vitest",
};

static bool runs_tests(const char *command) {
    for (size_t at = 0; command && at < sizeof runners / sizeof runners[0]; at++) {
        if (strstr(command, runners[at])) return true;
    }
    return false;
}

/* The state is the last outcome, P or F or -, followed by the id of the run whose result is awaited. */
static void event(const SlHost *host, uint32_t kind) {
    const char *state = host->text(host, "/state"), *id = host->text(host, "/event/id");
    double failed = 0, in_background = 0;
    char next[256];
    if (!id) return;
    if (kind == SL_EVENT_CALL && runs_tests(host->text(host, "/event/input/command"))) {
        /* The result of a run in the background says only that it has started. */
        if (host->number(host, "/event/input/run_in_background", &in_background) && in_background) return;
        snprintf(next, sizeof next, "%c%s", state ? state[0] : '-', id);
        host->set_state(host, next);
    } else if (kind == SL_EVENT_RESULT && state && strcmp(state + 1, id) == 0) {
        host->number(host, "/event/failed", &failed);
        host->set_state(host, failed ? "F" : "P");
    }
}

static void cell(const SlHost *host, size_t column) {
    const char *state = host->text(host, "/state");
    (void)column;
    if (!state || state[0] == '-') return;
    host->set_cell(host, state[0] == 'P' ? "tests passed" : "tests failed");
    host->set_style(host, NULL, state[0] == 'P' ? "good" : "bad");
}

static const SlColumn columns[] = {{.name = "tests", .align = SL_ALIGN_LEFT, .scope = SL_PER_GROUP}};

static const SlPlugin plugin = {
    .size = sizeof(SlPlugin),
    .name = "tests",
    .version = "1.0.0",
    .columns = columns,
    .column_count = sizeof columns / sizeof columns[0],
    .cell = cell,
    .events = SL_EVENT_CALL | SL_EVENT_RESULT,
    .event = event,
};

SL_EXPORT const SlPlugin *status_line_plugin_v1(void) { return &plugin; }
