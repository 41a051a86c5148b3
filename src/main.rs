fn main() -> std::process::ExitCode {
    status_line::run()
}
