//! One run of a tool, limited in time and in output.
//!
//! ptxas and nvdisasm never see a name that came from the user: their input and output are scratch files. On Linux these have no
//! name at all and the tool dies with this process, so an interrupt leaves nothing behind.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::{Tool, ToolError};

/// The most that a tool may write.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// How much of a tool's complaint an error repeats.
const MAX_ERROR_LINES: usize = 5;
const MAX_ERROR_LINE_CHARS: usize = 300;

/// An argument of a tool.
#[derive(Clone, Debug)]
pub(crate) enum Arg {
    Text(String),
    /// The path of a file that holds the input.
    Input,
    /// The path at which to write what would otherwise go to standard output.
    Output,
}

impl Arg {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }
}

/// What a successful run wrote.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) data: Vec<u8>,
    pub(crate) log: String,
}

pub(super) fn run(
    tool: Tool,
    command: Command,
    args: &[Arg],
    input: &[u8],
    limit: Duration,
) -> Result<Output, ToolError> {
    let program = command.get_program().to_owned();
    let failed = |message| ToolError::Failed { tool, message };
    let broken = |error: io::Error| failed(format!("{}: {error}", program.display()));

    let mut files = Files::new(input).map_err(|error| failed(error.to_string()))?;
    let mut child = files.spawn(command, args).map_err(broken)?;
    let ended = wait(&mut child, &files, limit);
    if !matches!(ended, Ok(Some(_))) {
        // nvcc leads a group of its own, with the programs that it has started.
        #[cfg(target_os = "linux")]
        if tool == Tool::Nvcc {
            // SAFETY: the call takes two numbers, and touches no memory.
            unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
        }
        // Killing fails only when the child has already ended.
        let _ = child.kill();
        let _ = child.wait();
    }
    let status = ended.map_err(broken)?;
    let status = status.ok_or(ToolError::TimedOut { tool, limit })?;

    let log = files.log.read().map_err(broken)?;
    let log = String::from_utf8_lossy(&log).replace(&*files.input.path.to_string_lossy(), "input");
    if !status.success() {
        return Err(failed(complaint(tool, &log, status)));
    }
    let data = files.output.read().map_err(broken)?;
    Ok(Output { data, log })
}

/// The child's status, or `None` at the time limit.
///
/// It polls, to watch the output too. The crates for this either take over the caller's `SIGCHLD`, or end the wait at Ctrl-Z.
fn wait(child: &mut Child, files: &Files, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if files.output.len()? + files.log.len()? > MAX_OUTPUT_BYTES {
            return Err(io::Error::other("it wrote more than the limit of 1 GiB"));
        }
        if status.is_some() || start.elapsed() >= limit {
            return Ok(status);
        }
        let pause = start.elapsed() / 20;
        std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(20)));
    }
}

/// The lines of `log` that say what went wrong.
fn complaint(tool: Tool, log: &str, status: ExitStatus) -> String {
    let name = tool.to_string();
    let lines: Vec<String> = (log.lines())
        .map(|line| line.strip_prefix(&name).unwrap_or(line).trim())
        .filter(|line| !line.is_empty() && !line.starts_with("info"))
        .filter(|line| !line.contains("bytes stack frame") && !line.contains("aborted due to"))
        .filter(|line| !line.starts_with("warning") && !line.contains("; warning"))
        // Its warnings and the source that it quotes would crowd out the errors.
        .filter(|line| tool != Tool::Nvcc || ["error", "fatal", "No such file"].iter().any(|word| line.contains(word)))
        .take(MAX_ERROR_LINES)
        .map(|line| {
            let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
            let printable = words.chars().filter(|c| !c.is_control());
            printable.take(MAX_ERROR_LINE_CHARS).collect()
        })
        .collect();
    match lines.is_empty() {
        true => status.to_string(),
        false => lines.join("; "),
    }
}

/// The three standard streams of a tool.
struct Files {
    input: Scratch,
    output: Scratch,
    log: Scratch,
}

impl Files {
    fn new(input: &[u8]) -> io::Result<Self> {
        let mut files = Self { input: Scratch::new(0)?, output: Scratch::new(1)?, log: Scratch::new(2)? };
        files.input.file.write_all(input)?;
        files.input.file.rewind()?;
        Ok(files)
    }

    fn spawn(&self, mut command: Command, args: &[Arg]) -> io::Result<Child> {
        for arg in args {
            match arg {
                Arg::Text(text) => command.arg(text),
                Arg::Input => command.arg(&self.input.path),
                Arg::Output => command.arg(&self.output.path),
            };
        }
        command
            .stdin(self.input.file.try_clone()?)
            .stdout(self.output.file.try_clone()?)
            .stderr(self.log.file.try_clone()?);
        #[cfg(target_os = "linux")]
        // SAFETY: between fork and exec the closure makes one system call, and neither allocates nor takes a lock.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        command.spawn()
    }
}

/// A file without a name, which goes when it is closed.
pub(crate) fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(no_temporary_file)
}

fn no_temporary_file(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!("it needs a temporary file, and {} takes none (set TMPDIR): {error}", folder.display()))
}

/// A temporary file, and the path at which the tool finds it.
struct Scratch {
    file: File,
    path: OsString,
    _remove_on_drop: Option<tempfile::TempPath>,
}

impl Scratch {
    fn new(descriptor: u8) -> io::Result<Self> {
        if cfg!(target_os = "linux") && Path::new("/proc/self/fd").is_dir() {
            return Ok(Self {
                file: temporary_file()?,
                path: format!("/proc/self/fd/{descriptor}").into(),
                _remove_on_drop: None,
            });
        }
        let (file, path) = tempfile::NamedTempFile::new().map_err(no_temporary_file)?.into_parts();
        Ok(Self { file, path: path.as_os_str().to_owned(), _remove_on_drop: Some(path) })
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Result<Output, ToolError> {
        let args = ["-c", script, "sh"].map(Arg::text);
        let args = [&args[..], &[Arg::Input, Arg::Output]].concat();
        run(Tool::Ptxas, Command::new("/bin/sh"), &args, b"abc", limit)
    }

    #[test]
    fn passes_input_and_output_by_path() {
        let output = shell(r#"cat "$1" > "$2"; echo done >&2"#, Duration::MAX).unwrap();
        assert_eq!((&output.data[..], &*output.log), (&b"abc"[..], "done\n"));
    }

    #[test]
    fn stops_a_tool_at_the_time_limit() {
        let error = shell("exec sleep 600", Duration::from_millis(50)).unwrap_err();
        assert!(matches!(error, ToolError::TimedOut { .. }), "{error}");
    }

    #[test]
    fn repeats_a_complaint_without_escapes() {
        let script = r"printf 'ptxas info : x\nptxas fatal   : bad \033[31m\n' >&2; exit 1";
        let error = shell(script, Duration::MAX).unwrap_err();
        assert_eq!(error.to_string(), "ptxas failed: fatal : bad [31m");
    }
}
