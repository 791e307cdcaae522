//! What PTX alone shows, with no tool installed.

use launchfit::inspect::{Cause, Language, Note, Sources, inspect};
use launchfit::render::inspect::Report;
use libtest_mimic::Failed;

use crate::folder::{Folder, found, without_tools};

crate::tests![
    numba_and_triton_get_their_own_lines,
    library_code_is_charged_to_the_line_that_leads_to_it,
    a_finding_is_shown_as_rustc_would,
    without_lines_it_names_the_function_and_the_flag,
    names_and_source_lines_stay_text,
    a_long_chain_of_calls_takes_no_stack,
];

fn numba_and_triton_get_their_own_lines(folder: &Folder) -> Result<(), Failed> {
    for (name, language, advice) in
        [("numba", Language::Numba, "cuda.shared.array"), ("triton", Language::Triton, "TRITON_DEBUG")]
    {
        let inspections = folder.inspect(&format!("{name}.ptx"), &without_tools())?;
        let expected = folder.marked("python_kernels.py", &format!("  # {name}: "))?;
        assert_eq!(found(&inspections, "python_kernels.py"), expected);
        assert_eq!(inspections[0].language, language);
        let report = Report::new(&inspections, &Sources::default()).to_string();
        assert!(report.contains(advice), "{report}");
    }
    Ok(())
}

fn library_code_is_charged_to_the_line_that_leads_to_it(folder: &Folder) -> Result<(), Failed> {
    let gather = folder.inspect("calls.ptx", &without_tools())?.remove(0);
    let findings = gather.findings.iter().map(|finding| {
        let line = finding.sites[0].location.as_ref().map(|at| at.line);
        (finding.cause, finding.inside, line)
    });
    let in_panic = Some(Cause::PanicPath);
    let expected = [
        (Cause::PanicPath, None, Some(2)),
        (Cause::DivisionI64, None, Some(3)),
        (Cause::Formatting, in_panic, Some(2)),
        (Cause::Printf, in_panic, Some(2)),
        (Cause::IndirectCall, in_panic, Some(2)),
    ];
    assert_eq!(findings.collect::<Vec<_>>(), expected);
    assert!(gather.kernel.stack_is_lower_bound);
    assert_eq!(gather.kernel.registers, None);
    assert!(matches!(gather.notes[..], [Note::NotAssembled(_)]));
    Ok(())
}

fn a_finding_is_shown_as_rustc_would(folder: &Folder) -> Result<(), Failed> {
    let inspections = folder.inspect("calls.ptx", &without_tools())?;
    let source = "fn gather() {\n    let x = table[i];\n    step();\n}";
    let sources = Sources::new(&inspections, |_| Some(source.to_owned()));
    let report = Report::new(&inspections, &sources).to_string();
    let expected = "
warning: the kernel pays for panic formatting
 --> src/lib.rs:2:13
  |
2 |     let x = table[i];
  |             ^^^^^^^^ bounds check (inlined from index.rs:40)
  |
  = note: the panic path uses `core::fmt`
";
    assert!(report.contains(expected), "{report}");
    Ok(())
}

fn without_lines_it_names_the_function_and_the_flag(folder: &Folder) -> Result<(), Failed> {
    let ptx = folder.text("calls.ptx")?;
    let lines = ptx.lines().filter(|line| !line.contains(".loc") && !line.contains(".file"));
    let inspections = inspect(lines.collect::<Vec<_>>().join("\n").as_bytes(), &without_tools())?;
    let report = Report::new(&inspections, &Sources::default()).to_string();
    assert!(report.contains("in `gather`: bounds check"), "{report}");
    assert!(report.contains("-Cdebuginfo=line-directives-only"), "{report}");
    Ok(())
}

fn names_and_source_lines_stay_text(folder: &Folder) -> Result<(), Failed> {
    let ptx = folder.text("calls.ptx")?.replace("src/lib.rs", r"\033[2J<b>```.rs");
    let inspections = inspect(ptx.as_bytes(), &without_tools())?;
    for source in [None, Some("\n\u{1b}[2J\u{202e} ``` <b>é\tx[i]\n```")] {
        let report = Report::new(&inspections, &Sources::new(&inspections, |_| source.map(str::to_owned)));
        for text in [report.to_string(), report.ansi(), report.markdown()] {
            assert!(!text.contains("\u{1b}[2J") && !text.contains('\u{202e}'), "{text}");
        }
        let markdown = report.markdown();
        let mut outside_fences = markdown.split("\n````").step_by(2);
        assert!(outside_fences.all(|text| !text.contains("<b>")), "{markdown}");
    }
    Ok(())
}

fn a_long_chain_of_calls_takes_no_stack(_: &Folder) -> Result<(), Failed> {
    let mut ptx = String::from(".version 8.0 .target sm_90 .extern .func malloc(); .func __0() { call malloc; }\n");
    ptx.extend((1..=20_000).map(|n| format!(".func __{n}() {{ call __{}; }}\n", n - 1)));
    ptx += &format!(".entry k() {{ {} call __20000; {} }}", "{".repeat(20_000), "}".repeat(20_000));
    let kernel = inspect(ptx.as_bytes(), &without_tools())?.remove(0);
    let site = &kernel.finding(Cause::DeviceHeap).ok_or("no finding")?.sites[0];
    assert_eq!((&*site.function, site.callee.as_deref()), ("k", Some("__20000")));
    Ok(())
}
