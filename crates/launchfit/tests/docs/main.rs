//! Runs the `console` blocks of the README and of `docs/` that call `launchfit` or `launchfit-suite`, and compares what
//! they print.
//!
//! - A page's blocks that have the same needs run in order, in `sh`, in one fresh copy of `docs/examples/`.
//!   Standard error counts as output.
//! - A line of `...` in the expected output stands for any number of lines. `echo $?` shows the last exit status.
//! - `<!-- needs: ptxas nvcc -->` on the line before a block names the programs that it needs. `gpu` is a GPU.
//!   `launchfit-suite` is another package's, so a block that calls it names it too.
//! - `<!-- not run: reason -->` there leaves the block out.
//! - `LAUNCHFIT_UPDATE_DOCS=1` writes the real output into the pages where it differs.

#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod page;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use libtest_mimic::{Arguments, Failed, Trial};

use needs::Missing;
use page::Example;

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let mut trials = vec![Trial::test("the_comparison_can_fail", page::check_matching)];
    for page in pages {
        let examples = page::examples(&fs::read_to_string(&page)?);
        // A block that needs a GPU or a tool must not keep the others from running.
        let mut groups: Vec<_> = examples.iter().map(|example| example.needs.clone()).collect();
        groups.sort();
        groups.dedup();
        trials.extend(groups.into_iter().map(|needs| trial(page.clone(), root.join("docs/examples"), needs)));
    }
    let mut arguments = Arguments::from_args();
    if updating() {
        arguments.test_threads = Some(1);
    }
    libtest_mimic::run(&arguments, trials).exit()
}

fn updating() -> bool {
    env::var_os("LAUNCHFIT_UPDATE_DOCS").is_some()
}

fn trial(page: PathBuf, inputs: PathBuf, needs: Vec<String>) -> Trial {
    let mut name = vec![page.file_name().unwrap_or_default().to_string_lossy().into_owned()];
    name.extend(needs.iter().cloned());
    let wanted = needs.clone();
    let probe = move || {
        wanted.iter().try_for_each(|need| match need.as_str() {
            "gpu" => launchfit::local_gpu().map(drop).ok_or(Missing::Gpu("there is no GPU".to_owned())),
            "launchfit-suite" => match programs().join(need).is_file() {
                true => Ok(()),
                false => Err(Missing::Tool("launchfit-suite is not built: test the whole workspace".to_owned())),
            },
            program => needs::program(program).map(drop),
        })
    };
    needs::test(name.join("+"), probe, move |()| check(&page, &inputs, &needs))
}

fn check(page: &Path, inputs: &Path, needs: &[String]) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    if inputs.is_dir() {
        Command::new("cp").arg("-RL").arg(inputs.join(".")).arg(folder.path()).status()?;
    }
    let text = fs::read_to_string(page)?;
    let mut status = 0;
    let mut wrong = Vec::new();
    for example in page::examples(&text).into_iter().filter(|example| example.needs == needs) {
        let output;
        (output, status) = run(&example.command, status, folder.path())?;
        if !page::matches(&example.expected, &output.lines().collect::<Vec<_>>()) {
            wrong.push((example, output));
        }
    }
    if updating() {
        let mut lines: Vec<_> = text.lines().collect();
        for (example, output) in wrong.iter().rev() {
            lines.splice(example.line..example.line + example.expected.len(), output.lines());
        }
        return Ok(fs::write(page, lines.join("\n") + "\n")?);
    }
    let describe = |(example, output): &(Example, String)| {
        let Example { line, command, expected, .. } = example;
        format!("line {line}: $ {command}\n--- the page says\n{}\n--- it prints\n{output}", expected.join("\n"))
    };
    match wrong.is_empty() {
        true => Ok(()),
        false => Err(wrong.iter().map(describe).collect::<Vec<_>>().join("\n").into()),
    }
}

/// The folder of the built commands.
fn programs() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_launchfit")).with_file_name("")
}

fn run(command: &str, last_status: i32, folder: &Path) -> Result<(String, i32), Failed> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let output = Command::new("sh")
        .arg("-c")
        .arg(format!("exec 2>&1; (exit {last_status}); {command}"))
        .current_dir(folder)
        .env("PATH", env::join_paths([programs()].into_iter().chain(env::split_paths(&inherited)))?)
        .env("NO_COLOR", "1")
        .stdin(Stdio::null())
        .output()?;
    Ok((String::from_utf8(output.stdout)?, output.status.code().unwrap_or(128)))
}
