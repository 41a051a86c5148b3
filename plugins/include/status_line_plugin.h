/* The status-line plugin ABI, generated from abi.rs. */
#ifndef STATUS_LINE_PLUGIN_H
#define STATUS_LINE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The major version, which is also the end of the entry function's name.
#define SL_ABI_VERSION 1

// The longest text, in bytes, that a plugin may hand over.
#define SL_LONGEST_TEXT 4096

// The longest state, in bytes, that a plugin may keep for one agent.
#define SL_LONGEST_STATE 16384

// A prompt, with its "/event/text".
#define SL_EVENT_PROMPT 1

// A response begins, from "/event/model".
#define SL_EVENT_RESPONSE 2

// A response says "/event/text".
#define SL_EVENT_TEXT 4

// A call of "/event/tool" with "/event/input".
#define SL_EVENT_CALL 8

// The result of a call of "/event/tool", and whether it "/event/failed".
#define SL_EVENT_RESULT 16

// Results also have their "/event/text".
#define SL_EVENT_RESULT_TEXT 32

#define SL_ALIGN_RIGHT 0

#define SL_ALIGN_LEFT 1

#define SL_ALIGN_CENTER 2

// The column has a cell on every row.
#define SL_PER_ROW 0

// The column has a cell on the first row of each group.
#define SL_PER_GROUP 1

typedef struct SlColumn {
  const char *name;
  // NULL for the name.
  const char *heading;
  // One of `SL_ALIGN_*`.
  uint32_t align;
  // `SL_PER_ROW` or `SL_PER_GROUP`.
  uint32_t scope;
} SlColumn;

// What the host offers during one call. Use it only inside that call, on its thread.
//
// Text is UTF-8 and ends in NUL. The host copies what it is given, and what it returns lasts until
// the call ends: neither side frees the other's memory. A `pointer` is a JSON Pointer into the
// model, such as "/sum/tokens/output", or into the plugin's "/options".
typedef struct SlHost {
  // The size of this struct in the running host. Check it before using a field of a later release.
  size_t size;
  // The host's own.
  void *context;
  // Stores the number at `pointer` and returns true, if there is one. Booleans read as 0 and 1.
  bool (*number)(const struct SlHost *host, const char *pointer, double *number);
  // The text at `pointer`, or NULL.
  const char *(*text)(const struct SlHost *host, const char *pointer);
  // Whatever is at `pointer` as JSON, or NULL.
  const char *(*json)(const struct SlHost *host, const char *pointer);
  // How many items the list at `pointer` has; 0 for anything else.
  size_t (*length)(const struct SlHost *host, const char *pointer);
  // The result of `cell`. Without it the cell is empty.
  void (*set_cell)(const struct SlHost *host, const char *text);
  // A result of `values` or `price`.
  void (*set_text)(const struct SlHost *host, const char *key, const char *text);
  // A result of `values` or `price`.
  void (*set_number)(const struct SlHost *host, const char *key, double number);
  // Discards the call's results and shows the message in the status line's last line.
  void (*fail)(const struct SlHost *host, const char *message);
  // In `event`, replaces this agent's state, which "/state" reads.
  void (*set_state)(const struct SlHost *host, const char *text);
  // Styles the result with this key, or the cell if `key` is NULL: a role such as "bad", or words such as "bold red".
  void (*set_style)(const struct SlHost *host, const char *key, const char *style);
} SlHost;

// What a plugin offers. It and all it points to must last as long as the library is loaded.
// A NULL function is not offered. Calls come one at a time, in a process that lives for one render.
typedef struct SlPlugin {
  // `sizeof(SlPlugin)`.
  size_t size;
  const char *name;
  const char *version;
  const struct SlColumn *columns;
  size_t column_count;
  // Fills one cell of the column with this index. "/row" and "/group" say which.
  void (*cell)(const struct SlHost *host, size_t column);
  // Sets the values that templates read as `plugins.NAME.KEY`.
  void (*values)(const struct SlHost *host);
  // Sets the keys of a price entry for "/request", or none to defer to the later sources,
  // whose answer is "/base". The model does not exist yet.
  void (*price)(const struct SlHost *host);
  // The `SL_EVENT_*` that `event` gets, joined by `|`.
  uint32_t events;
  // Folds "/event" into "/state". It sees only these and "/options", so that its result can be kept.
  void (*event)(const struct SlHost *host, uint32_t kind);
  // Says with `set_cell` why "/group", which is main or a running agent, needs the user, if it does.
  void (*attention)(const struct SlHost *host);
} SlPlugin;

#ifdef _WIN32
#define SL_EXPORT __declspec(dllexport)
#else
#define SL_EXPORT __attribute__((visibility("default")))
#endif

/* The one function that a plugin defines. */
#ifdef __cplusplus
extern "C"
#endif
SL_EXPORT const SlPlugin *status_line_plugin_v1(void);

#endif
