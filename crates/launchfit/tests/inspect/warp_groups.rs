//! Kernels that move registers with `setmaxnreg`, or multiply with `wgmma`.

use std::collections::BTreeSet;
use std::fs;

use launchfit::inspect::{Cause, Note, Options, Sources};
use launchfit::render::inspect::Report;
use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::folder::{Folder, named, only};

crate::tests![
    each_role_has_its_budget,
    ptxas_is_heard_when_it_serialises_products,
    no_command_passes_or_advises_a_launch_that_may_hang,
];

fn each_role_has_its_budget(folder: &Folder) -> Result<(), Failed> {
    for form in ["-cubin", "-ptx"] {
        let inspections = folder.nvcc(&format!("{form} -arch=sm_90a -lineinfo roles.cu"), &Options::default())?;
        let (bounded, unbounded) = (named(&inspections, "bounded"), named(&inspections, "unbounded"));
        assert_eq!(json!(bounded.kernel.register_moves), json!({ "lowered_to": [40], "raised_to": [232] }), "{form}");
        assert_eq!((bounded.kernel.registers, &bounded.findings[..]), (Some(168), &[][..]));
        let roles = &bounded.profile.as_ref().ok_or("no profile")?.roles;
        let lines =
            roles.iter().filter_map(|role| Some((role.site.location.as_ref()?.line, role.registers.to_string())));
        assert_eq!(lines.collect::<BTreeSet<_>>(), folder.marked("roles.cu", "// role: ")?);
        assert!(roles[0].live_registers < 16 && (190..=232).contains(&roles[1].live_registers), "{roles:?}");
        let report = Report::new(std::slice::from_ref(bounded), &Sources::default()).to_string();
        assert!(report.contains("168 registers at launch") && report.contains("of the 232 that"), "{report}");

        assert!(unbounded.kernel.register_moves.is_empty());
        let reason = unbounded.finding(Cause::IgnoredRegisterMove).and_then(|finding| finding.reason.as_ref());
        assert_eq!(reason.is_some_and(|it| it.contains("register count at entry")), form == "-ptx");
    }
    Ok(())
}

fn ptxas_is_heard_when_it_serialises_products(folder: &Folder) -> Result<(), Failed> {
    let mut options = only("overlapped");
    options.sass = true;
    let overlapped = folder.nvcc("-ptx -arch=sm_90a roles.cu", &options)?.remove(0);
    assert_eq!(overlapped.findings, []);
    // The eight sums and the four registers of A are in use until the wait.
    let mut instructions = overlapped.sass.iter().flat_map(|sass| sass.lines()).filter(|line| line.contains("/*"));
    let wait = instructions.position(|line| line.contains("DEPBAR")).ok_or("no wait")?;
    let live = overlapped.profile.ok_or("no profile")?.live_registers;
    assert!(live[wait] >= 12 && live[wait] >= live[wait + 1] + 3, "{live:?}");

    let serialised = folder.inspect("out", &only("serialised"))?.remove(0);
    let reason = serialised.finding(Cause::SerialisedProducts).and_then(|finding| finding.reason.as_ref());
    assert!(
        reason.is_some_and(|it| it.starts_with("ptxas says: due to ") && !it.contains("serialised")),
        "{:?}",
        serialised.findings
    );

    let log = folder.command("ptxas", "-v -arch=sm_90a -o cubin out").output()?.stderr;
    let notes = launchfit::read::log(&String::from_utf8(log)?)?.notes;
    assert!(notes.iter().any(|note| note.to_string().contains("instructions are serialized")), "{notes:?}");
    Ok(())
}

fn no_command_passes_or_advises_a_launch_that_may_hang(folder: &Folder) -> Result<(), Failed> {
    let run = |arguments: &str| -> Result<(Option<i32>, Value), Failed> {
        let arguments = format!("{arguments} --gpu h100 --format json");
        let output = folder.command(env!("CARGO_BIN_EXE_launchfit"), &arguments).output()?;
        Ok((output.status.code(), serde_json::from_slice::<Value>(&output.stdout)?["kernels"][0].take()))
    };
    let mut options = only("bounded");
    options.caps = true;
    let bounded = folder.nvcc("-ptx -arch=sm_90a roles.cu", &options)?.remove(0);
    assert!(bounded.caps.len() == 1 && bounded.notes.contains(&Note::CapsHang), "{:?}", bounded.caps);
    assert_eq!(run("explain out --kernel bounded --block 384")?.0, Some(0));
    let (status, verdict) = run("explain out --kernel bounded --block 128")?;
    assert_eq!((status, &verdict["error"]), (Some(1), &json!(null)));

    // With a cap, or with a bound and a count of blocks, ptxas stops ignoring the instruction.
    let (_, fitting) = run("fit out --kernel unbounded --block 512")?;
    let options = fitting["options"].as_array().ok_or("no options")?;
    assert!(!options.is_empty() && options.iter().all(|it| it["kind"] != "register_cap"), "{fitting:#}");
    assert!(!fitting.to_string().contains(".minnctapersm"), "{fitting:#}");

    fs::write(folder.path("greedy.cu"), "#define RAISED 240\n#include \"roles.cu\"")?;
    let greedy = folder.nvcc("-cubin -arch=sm_90a greedy.cu", &only("bounded"))?.remove(0);
    assert!(greedy.finding(Cause::RegisterSupply).is_some());
    assert_eq!(run("explain out --kernel bounded --block 384")?.1["outcome"], "unknown");
    Ok(())
}
