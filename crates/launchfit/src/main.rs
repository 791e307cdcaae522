//! The `launchfit` command.

fn main() -> std::process::ExitCode {
    launchfit::cli::main()
}
