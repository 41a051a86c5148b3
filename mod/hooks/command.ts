// `status-line install --subagents` writes the program's whole path here.
export const command = ["status-line"];
