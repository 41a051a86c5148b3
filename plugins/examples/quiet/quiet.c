/* Shows for how long a running agent has been silent, once that is `options = { seconds = 120 }` or more.
 *
 *     cc -std=c99 -shared -fPIC -I ../../include -o libquiet.so quiet.c
 */
#include <stdio.h>

#include "status_line_plugin.h"

static void cell(const SlHost *host, size_t column) {
    double limit = 120, silent;
    const char *tool = host->text(host, "/group/tool");
    char text[SL_LONGEST_TEXT];
    (void)column;
    host->number(host, "/options/seconds", &limit);
    if (host->number(host, "/group/silent", &silent) && silent >= limit) {
        snprintf(text, sizeof text, "%ldm%s%s", (long)silent / 60, tool ? " in " : "", tool ? tool : "");
        host->set_cell(host, text);
    }
}

static const SlColumn columns[] = {
    {.name = "quiet", .align = SL_ALIGN_LEFT, .scope = SL_PER_GROUP},
};

static const SlPlugin plugin = {
    .size = sizeof(SlPlugin),
    .name = "quiet",
    .version = "1.0.0",
    .columns = columns,
    .column_count = sizeof columns / sizeof columns[0],
    .cell = cell,
};

SL_EXPORT const SlPlugin *status_line_plugin_v1(void) { return &plugin; }
