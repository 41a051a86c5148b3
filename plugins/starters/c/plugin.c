/* Adds a column with the number of tool calls in each group. */
#include <stdio.h>

#include "status_line_plugin.h"

static void cell(const SlHost *host, size_t column) {
    double calls;
    char text[64];
    (void)column;
    if (host->number(host, "/group/tool_count", &calls) && calls > 0) {
        snprintf(text, sizeof text, "%.0f calls", calls);
        host->set_cell(host, text);
    }
}

static const SlColumn columns[] = {
    {.name = "plugin_name", .align = SL_ALIGN_RIGHT, .scope = SL_PER_GROUP},
};

static const SlPlugin plugin = {
    .size = sizeof(SlPlugin),
    .name = "plugin_name",
    .version = "0.1.0",
    .columns = columns,
    .column_count = sizeof columns / sizeof columns[0],
    .cell = cell,
};

SL_EXPORT const SlPlugin *status_line_plugin_v1(void) { return &plugin; }
