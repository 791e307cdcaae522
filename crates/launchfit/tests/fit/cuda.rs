//! CUDA C++.

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::project::{Project, figures, option};

/// A template in a header with Windows's line endings, which is found through a path with a space.
pub fn add_filter(project: &Project) -> Result<(), Failed> {
    project.write("my include/taps.cuh", &include_str!("data/taps.cuh").replace('\n', "\r\n"))?;
    project.write("src/filter.cu", include_str!("data/filter.cu"))
}

/// The figures that nvcc itself gives to the kernel of `fitted`.
fn compiled(project: &Project, arguments: &str, fitted: &Value) -> Result<[Option<u64>; 3], Failed> {
    let (_, log) = project.run(&format!("nvcc -arch=sm_90 -cubin -Xptxas -v -o /dev/null {arguments}"), 0)?;
    let mut kernels = launchfit::read::log(&log)?.kernels.into_iter();
    Ok(figures(&json!(kernels.find(|kernel| fitted["symbol"] == kernel.symbol))))
}

pub fn a_patch_to_a_header_gives_the_figures_shown(project: &Project) -> Result<(), Failed> {
    add_filter(project)?;
    let before = project.snapshot();
    let kernels = project.fit("src/filter.cu --ladder ladder -- -I 'my include' -DTAPS=80 -c -o filter.o", 0)?;
    let (heavy, light): (Vec<_>, Vec<_>) = kernels.iter().partition(|kernel| kernel["launches"] == false);
    assert_eq!((heavy.len(), &light[0]["options"]), (1, &json!([])));
    let ladder = project.path("ladder");
    assert_eq!(before, Vec::from_iter(project.snapshot().into_iter().filter(|(path, _)| !path.starts_with(&ladder))));

    let (first, bounds) = (&heavy[0]["options"][0], option(heavy[0], "launch_bounds"));
    assert_eq!(json!([first["kind"], first["spill_store_bytes"], first["max_block"]]), json!(["unroll", 0, 1024]));
    assert!(bounds["spill_store_bytes"].as_u64() > Some(0) && bounds["spill_loop_depth"] == 1, "{bounds}");
    assert_eq!(bounds["callee_spill_store_bytes"], 0);
    let last = heavy[0]["options"].as_array().and_then(|options| options.last()).ok_or("no options")?;
    assert_eq!(json!([last["kind"], last["patch"], last["keeps_results"]]), json!(["smaller_block", null, null]));
    for option in [first, bounds] {
        project.write("option.patch", option["patch"].as_str().ok_or("no patch")?)?;
        project.run("git apply option.patch", 0)?;
        assert_eq!(compiled(project, "src/filter.cu -I 'my include' -DTAPS=80", heavy[0])?, figures(option));
        assert!(!project.text("my include/taps.cuh")?.replace("\r\n", "").contains('\n'));
        project.run("git apply --reverse option.patch", 0)?;
    }

    // A step needs nothing but the ladder's folder.
    let steps: toml::Table = project.text("ladder/ladder.toml")?.parse()?;
    let step = &steps["step"][1];
    assert_eq!(json!(step["build"]["nvcc"]), json!(["-I", "1-unroll/my include", "-DTAPS=80"]));
    assert_eq!(
        json!(steps["arguments"]),
        json!([{"inout": "f32"}, {"input": "f32"}, {"input": "f32"}, {"i32": "len"}])
    );
    let arguments =
        format!("ladder/{} -I 'ladder/1-unroll/my include' -DTAPS=80", step["file"].as_str().unwrap_or_default());
    assert_eq!(compiled(project, &arguments, heavy[0])?, figures(first));
    Ok(())
}

pub fn a_debug_build_from_compile_commands(project: &Project) -> Result<(), Failed> {
    let terms: String = (0..48).map(|n| format!("(y[{n}] + ")).collect();
    project.write("k.cu", &format!("__global__ void k(double* y) {{ y[N] = {terms}1{}; }}\n", ")".repeat(48)))?;
    project.write("build/flags.rsp", "-DN=0")?;
    let command = "ccache nvcc -G --options-file flags.rsp -arch=sm_90 -x cu -rdc=true -c ../k.cu -o k.o";
    let database = json!([{ "directory": project.path("build"), "file": "../k.cu", "command": command }]);
    project.write("build/compile_commands.json", &database.to_string())?;

    let kernel = project.fit("k.cu", 0)?.remove(0);
    assert_eq!(compiled(project, "k.cu -DN=0 -G", &kernel)?[0], kernel["registers"].as_u64());
    let release = option(&kernel, "release");
    assert_eq!((compiled(project, "k.cu -DN=0", &kernel)?, release["patch"].is_null()), (figures(release), true));
    Ok(())
}

pub fn what_cannot_fit_says_what_holds_it(project: &Project) -> Result<(), Failed> {
    project.write("holds.cu", include_str!("data/holds.cu"))?;
    let (report, _) = project.run("launchfit fit holds.cu --block 1024 --gpu h100 --time-budget 900", 0)?;
    for words in ["only with spills or a larger stack", "from holds.cu:7", "add `-maxrregcount=64`", "a block of 640"] {
        assert!(report.contains(words), "{words}: {report}");
    }
    Ok(())
}

pub fn a_change_of_behaviour_is_no_plain_ok(project: &Project) -> Result<(), Failed> {
    let loads: String = (0..48).map(|n| format!("double v{n} = y[{n} * threadIdx.x]; ")).collect();
    let value = (0..48).fold("y[9]".to_owned(), |inner, n| format!("(v{n} + {inner})"));
    let body = format!("{loads}\n__syncthreads();\nprintf(\"%f\", {value});\n}}\n");
    let head = b"#include <stdio.h>\n__global__ void k(double* y) { // caf\xe9\n";
    std::fs::write(project.path("k.cu"), [head, body.as_bytes()].concat())?;
    let (report, _) = project.run("launchfit fit k.cu --block 1024 --gpu h100 --time-budget 900", 0)?;
    for words in ["unless its behaviour changes", "remove the `printf`", "a patch that is not UTF-8"] {
        assert!(report.contains(words) && !report.contains("ok:"), "{words}: {report}");
    }
    Ok(())
}

pub fn a_flag_takes_out_what_no_edit_reaches(project: &Project) -> Result<(), Failed> {
    let loads: String = (0..48).map(|n| format!("double v{n} = y[{n} * threadIdx.x]; ")).collect();
    let value = (0..48).fold("y[9]".to_owned(), |inner, n| format!("(v{n} + {inner})"));
    let head = "#include <assert.h>\n#define CHECK(x) assert(x)\n__global__ void k(double* y) {";
    project.write("k.cu", &format!("{head}\n{loads}\n__syncthreads();\nCHECK({value} > 0);\n}}\n"))?;
    let kernel = project.fit("k.cu", 0)?.remove(0);
    let unchecked = option(&kernel, "panic_path");
    assert_eq!(json!([unchecked["patch"], unchecked["effects"]]), json!([null, ["drops_check"]]));
    assert_eq!(compiled(project, "k.cu -DNDEBUG", &kernel)?, figures(unchecked));
    Ok(())
}

pub fn a_database_is_used_or_named(project: &Project) -> Result<(), Failed> {
    let folder = "Smith, Jo's";
    project.write(&format!("{folder}/inc/k.cuh"), "__global__ void __launch_bounds__(B) k(float* x) { x[0] = 1; }")?;
    project.write(&format!("{folder}/k.cu"), "#include <k.cuh>")?;
    for (directory, file, compilers, status, words) in [
        (".", "k.cu", &["nvcc", "nvcc -o other.o"][..], 0, "arguments are from"),
        ("/container/project", "k.cu", &["nvcc"], 2, "/container/project/k.cu, which is not on this machine"),
        (".", "k.cu", &["clang++ -x cuda"], 2, "not a run of nvcc"),
        (".", "k.cu", &["nvcc $FLAGS"], 2, "depends on the shell"),
        (".", "k.cu", &["nvcc", "nvcc -G"], 2, "2 times, with different arguments"),
        (".", "other.cu", &["nvcc"], 2, "does not say how to compile it"),
    ] {
        let command = |compiler| format!("{compiler} -Iinc -DB=128 -c {file}");
        let records =
            compilers.iter().map(|it| json!({ "directory": directory, "file": file, "command": command(it) }));
        let records = Value::from_iter(records);
        project.write(&format!("{folder}/compile_commands.json"), &format!("\u{feff}{records}"))?;
        let (stdout, stderr) =
            project.run(&format!("launchfit fit \"{folder}/k.cu\" --block 128 --gpu h100"), status)?;
        assert!(format!("{stdout}{stderr}").contains(words), "{stdout}{stderr}");
    }
    Ok(())
}

/// The compiler is a script that starts a child, and then sends the signal to launchfit alone.
pub fn an_interrupt_leaves_nothing(project: &Project) -> Result<(), Failed> {
    #[cfg(target_os = "linux")]
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        use std::os::unix::process::ExitStatusExt;
        project.write(
            "tools/nvcc",
            &format!("#!/bin/sh\nsleep 600 &\necho $! > child\ntouch $TMPDIR/part\nkill -{name} $PPID\nwait"),
        )?;
        project.write("k.cu", "")?;
        project.run("chmod +x tools/nvcc", 0)?;
        let temporary = tempfile::tempdir()?;
        let line = format!(
            "env --default-signal={name} {} fit k.cu --block 32 --gpu h100",
            shlex::try_quote(env!("CARGO_BIN_EXE_launchfit"))?
        );
        let output =
            project.command(&line).env("LAUNCHFIT_CUDA_TOOLS", "tools").env("TMPDIR", temporary.path()).output()?;
        assert_eq!(output.status.signal(), Some(number), "{output:?}");
        assert_eq!(temporary.path().read_dir()?.count(), 0);
        assert!(!std::path::Path::new("/proc").join(project.text("child")?.trim()).exists());
    }
    Ok(())
}
