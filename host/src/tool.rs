//! The `launchfit` command again, since a wheel takes all of its programs from one package.

fn main() -> std::process::ExitCode {
    launchfit::cli::main()
}
