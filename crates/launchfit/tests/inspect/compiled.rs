//! Against nvcc, ptxas and nvdisasm.

use std::collections::BTreeSet;
use std::fs;

use launchfit::inspect::{Cause, Inspection, Note, Options, Site, Sources, inspect};
use launchfit::render::inspect::Report;
use launchfit::tools::Toolkit;
use libtest_mimic::Failed;

use crate::folder::{Folder, found, named, only};

crate::tests![
    every_cause_is_on_its_line_in_ptx_and_in_machine_code,
    a_saving_is_what_the_real_change_gains,
    a_debug_build_is_a_finding,
    local_memory_is_split,
    a_full_kernel_keeps_its_findings_and_its_neighbours,
    the_peak_names_the_line_that_holds_the_registers,
    a_division_is_charged_only_with_what_is_its_own,
    the_line_before_a_loop_is_doubted,
    caps_are_what_ptxas_gives,
    unrolling_is_suspected_without_lines,
    the_ptx_in_a_host_file_gives_savings,
    cubins_of_cuda_11_to_13_have_a_peak,
    python_kernels_are_measured,
    ptx_that_ptxas_refuses_is_an_error,
];

fn saved(inspection: &Inspection, cause: Cause) -> Option<i64> {
    inspection.registers_saved(&inspection.finding(cause)?.without?)
}

fn every_cause_is_on_its_line_in_ptx_and_in_machine_code(folder: &Folder) -> Result<(), Failed> {
    let expected = folder.marked("causes.cu", "  // ")?;
    for form in ["-ptx", "-cubin", "-cubin -arch=sm_75", "-cubin -arch=sm_120"] {
        let inspections = folder.nvcc(&format!("{form} -lineinfo causes.cu"), &Options::default())?;
        assert_eq!(found(&inspections, "causes.cu"), expected, "{form}");
        for inspection in &inspections {
            let symbol = &*inspection.kernel.symbol;
            let is_open = matches!(symbol, "recurses" | "dispatches");
            assert_eq!(inspection.kernel.stack_is_lower_bound, is_open, "{form} {symbol}");
            assert!(inspection.profile.is_some(), "{form} {symbol}");
            assert!(inspection.notes.iter().all(|note| *note == Note::NoPtx), "{:?}", inspection.notes);
        }
    }
    Ok(())
}

fn unrolling_is_suspected_without_lines(folder: &Folder) -> Result<(), Failed> {
    fs::write(folder.path("blur.cu"), include_str!("../../../../docs/examples/blur.cu"))?;
    let blur = folder.nvcc("-ptx blur.cu", &Options::default())?.remove(0);
    let finding = blur.finding(Cause::Unrolling).ok_or("no finding")?;
    assert!(
        saved(&blur, Cause::Unrolling) > Some(48) && blur.describe(finding).contains("seems to cost"),
        "{finding:?}"
    );
    Ok(())
}

fn a_saving_is_what_the_real_change_gains(folder: &Folder) -> Result<(), Failed> {
    let before = folder.nvcc("-ptx causes.cu", &Options::default())?;
    let source = folder.text("causes.cu")?.replace("0.1 + 0.7", "0.1f + 0.7f");
    let source = source.replace("assert(threadIdx.x < n);", "if (threadIdx.x >= n) __trap();");
    fs::write(folder.path("fixed.cu"), source)?;
    let after = folder.nvcc("-ptx -DQUIET fixed.cu", &Options::default())?;
    let gain = |symbol| named(&before, symbol).registers_saved(&named(&after, symbol).footprint()?);

    for (symbol, cause) in [("asserts", Cause::PanicPath), ("prints", Cause::Printf), ("widens", Cause::Conversion)] {
        assert!(gain(symbol).is_some() && named(&after, symbol).findings.is_empty());
        assert_eq!(saved(named(&before, symbol), cause), gain(symbol), "{symbol}");
    }
    assert!(gain("asserts") > Some(0));
    assert!(saved(named(&before, "dispatches"), Cause::IndirectCall) > Some(0));

    // Either call keeps the kernel at the least that any call takes.
    let both = named(&before, "both");
    assert_eq!([Cause::PanicPath, Cause::Printf].map(|cause| saved(both, cause)), [Some(0); 2]);
    assert_eq!(both.joint_savings[0].causes, [Cause::PanicPath, Cause::Printf]);
    assert_eq!(both.registers_saved(&both.joint_savings[0].without), gain("both"));
    Ok(())
}

fn a_debug_build_is_a_finding(folder: &Folder) -> Result<(), Failed> {
    for form in ["-ptx", "-cubin"] {
        let asserts = folder.nvcc(&format!("{form} -G causes.cu"), &only("asserts"))?.remove(0);
        let causes: Vec<_> = asserts.findings.iter().map(|finding| finding.cause).collect();
        assert_eq!(causes, [Cause::DebugBuild, Cause::PanicPath], "{form}");
        assert_eq!(asserts.findings[0].without.is_some(), form == "-ptx");
    }
    Ok(())
}

fn local_memory_is_split(folder: &Folder) -> Result<(), Failed> {
    let from_ptx = folder.nvcc("-ptx pressure.cu", &only("mixed"))?.remove(0);
    let from_cubin = folder.nvcc("-cubin pressure.cu", &only("mixed"))?.remove(0);
    // The first figure is ptxas's own, and the second is counted in the machine code.
    assert!(from_ptx.kernel.spill_store_bytes > Some(0));
    assert_eq!(from_cubin.kernel.spill_store_bytes, from_ptx.kernel.spill_store_bytes);
    let without = |cause| from_ptx.finding(cause).and_then(|finding| finding.without).ok_or("not measured");
    assert_eq!(without(Cause::Spill)?.spill_store_bytes, Some(0));
    assert!(without(Cause::LocalArray)?.stack_bytes.map(|bytes| bytes + 200) <= from_ptx.kernel.stack_bytes);
    for mixed in [from_ptx, from_cubin] {
        let memory = mixed.local_memory.ok_or("no split")?;
        let total = memory.array_bytes + memory.call_buffer_bytes + memory.spill_bytes;
        assert_eq!(Some(total), mixed.kernel.stack_bytes);
        assert!((200..240).contains(&memory.array_bytes), "{memory:?}");
        assert!((12..48).contains(&memory.call_buffer_bytes), "{memory:?}");
        assert_eq!(mixed.finding(Cause::Spill).and_then(|spill| spill.bytes), mixed.kernel.spill_store_bytes);
    }
    Ok(())
}

fn a_full_kernel_keeps_its_findings_and_its_neighbours(folder: &Folder) -> Result<(), Failed> {
    for arch in ["sm_80", "sm_90"] {
        let inspections = folder.nvcc(&format!("-cubin -arch={arch} pressure.cu"), &Options::default())?;
        let full = named(&inspections, "full");
        assert_eq!(full.kernel.registers, Some(255));
        assert!(full.finding(Cause::Printf).is_some() && full.finding(Cause::Spill).is_some());
        for inspection in &inspections {
            let peak = inspection.profile.as_ref().ok_or("no peak")?.peak.registers;
            let allocated = inspection.kernel.registers.ok_or("no registers")?;
            assert!((allocated * 3 / 4..=allocated).contains(&peak), "{peak} of {allocated}");
        }
    }
    Ok(())
}

fn the_peak_names_the_line_that_holds_the_registers(folder: &Folder) -> Result<(), Failed> {
    let mut options = only("holds");
    options.sass = true;
    let holds = folder.nvcc("-ptx -lineinfo pressure.cu", &options)?.remove(0);
    let (line, _) = folder.marked("pressure.cu", "  // ")?.pop_first().ok_or("no mark")?;
    let unrolled = holds.finding(Cause::Unrolling).and_then(|finding| finding.sites[0].location.as_ref());
    assert!(unrolled.map(|at| at.line) == Some(line) && saved(&holds, Cause::Unrolling) > Some(32));
    let profile = holds.profile.ok_or("no peak")?;
    let holder = &profile.holders[0];
    assert_eq!(holder.site.location.as_ref().map(|at| at.line), Some(line));
    assert!(holder.registers >= 64);
    let held: u32 = profile.holders.iter().map(|holder| holder.registers).sum();
    assert_eq!(held, profile.peak.registers);
    assert_eq!(profile.lines.iter().map(|line| line.registers).max(), Some(held));
    assert!(
        holds.sass.is_some_and(|sass| sass.contains(&format!("// pressure.cu:{line}\n")) && sass.contains("BAR.SYNC"))
    );
    Ok(())
}

fn a_division_is_charged_only_with_what_is_its_own(folder: &Folder) -> Result<(), Failed> {
    let sums = folder.nvcc("-ptx -lineinfo sums.cu", &Options::default())?.remove(0);
    let marks = folder.marked("sums.cu", "  // ")?;
    let mark = |site: &Site| marks.iter().find(|mark| Some(mark.0) == site.location.as_ref().map(|at| at.line));
    let division = sums.finding(Cause::DivisionI64).ok_or("no division")?;
    let mut placed = division.sites.iter().filter(|site| site.location.is_some()).peekable();
    assert!(placed.peek().is_some() && placed.all(|site| mark(site).is_some_and(|mark| mark.1 == "divides")));

    let profile = sums.profile.as_ref().ok_or("no peak")?;
    for site in [&profile.peak.site, &profile.holders[0].site] {
        assert_eq!(mark(site).map(|mark| &*mark.1), Some("accumulates"));
    }
    assert!(profile.holders[0].registers >= 40, "{:?}", profile.holders);
    let report = Report::new(&[sums], &Sources::default()).to_string();
    assert!(report.contains("note: 64-bit integer division costs no registers"), "{report}");
    assert!(report.lines().last().is_some_and(|line| line.contains("`launchfit fit ")), "{report}");
    Ok(())
}

fn the_line_before_a_loop_is_doubted(folder: &Folder) -> Result<(), Failed> {
    let inspections = folder.nvcc("-ptx -lineinfo lifted.cu", &Options::default())?;
    let notes = &inspections[0].notes;
    assert!(matches!(&notes[..], [Note::BeforeLoop(place)] if (17..=19).contains(&place.line)), "{notes:?}");
    Ok(())
}

fn caps_are_what_ptxas_gives(folder: &Folder) -> Result<(), Failed> {
    let mut options = only("holds");
    options.caps = true;
    let holds = folder.nvcc("-ptx pressure.cu", &options)?.remove(0);
    assert_eq!(Some(holds.caps[0].footprint), holds.footprint());
    let warps = holds.caps.iter().map(|cap| cap.occupancy.warps_per_sm);
    assert!(warps.is_sorted_by(|a, b| a < b), "{:?}", holds.caps);

    let last = holds.caps.last().ok_or("no caps")?;
    assert_eq!((last.max_registers, last.occupancy.fraction()), (Some(32), 1.0));
    let log = folder.command("ptxas", "-v -arch=sm_90 -maxrregcount=32 -e holds out").output()?.stderr;
    let capped = launchfit::read::log(&String::from_utf8(log)?)?.kernels.remove(0);
    assert!(capped.spill_store_bytes > Some(0));
    assert_eq!(last.footprint.spill_store_bytes, capped.spill_store_bytes);
    Ok(())
}

fn the_ptx_in_a_host_file_gives_savings(folder: &Folder) -> Result<(), Failed> {
    let prints = folder.nvcc("-c -Xfatbin=-compress-all causes.cu", &only("prints"))?;
    assert_eq!(prints.len(), 1);
    assert!(saved(&prints[0], Cause::Printf) > Some(0));

    // This PTX, assembled without the flag, is not the code that runs.
    let holds = folder.nvcc("-c -maxrregcount=32 pressure.cu", &only("holds"))?.remove(0);
    assert_eq!(holds.kernel.registers, Some(32));
    assert!(holds.finding(Cause::Spill).is_some());

    let unlinked = folder.nvcc("-dc causes.cu", &only("recurses"))?.remove(0);
    assert!(unlinked.notes.contains(&Note::Unlinked) && unlinked.finding(Cause::Recursion).is_some());
    Ok(())
}

fn cubins_of_cuda_11_to_13_have_a_peak(_: &Folder) -> Result<(), Failed> {
    let mut causes = Vec::new();
    for release in ["11.8", "12.4", "12.9", "13.0"] {
        let cubin = fs::read(format!("{}/tests/read/data/{release}.cubin", env!("CARGO_MANIFEST_DIR")))?;
        let inspections = inspect(&cubin, &Options::default())?;
        assert!(inspections.iter().all(|inspection| inspection.profile.is_some()), "{release}");
        let findings = inspections.iter().flat_map(|i| i.findings.iter().map(|f| (i.kernel.name.clone(), f.cause)));
        causes.push(findings.collect::<BTreeSet<_>>());
    }
    assert!(causes.iter().all(|found| found.len() > 1 && *found == causes[0]), "{causes:?}");
    Ok(())
}

fn python_kernels_are_measured(folder: &Folder) -> Result<(), Failed> {
    for file in ["numba.ptx", "triton.ptx"] {
        let kernel = folder.inspect(file, &Options::default())?.remove(0);
        assert_eq!(kernel.notes, []);
        for finding in &kernel.findings {
            assert!(finding.without.is_some(), "{finding:?}");
        }
        let lines = kernel.profile.ok_or("no peak")?.lines;
        let mut locations = lines.iter().filter_map(|line| line.site.location.as_ref());
        assert!(lines.len() > 4 && locations.all(|at| &*at.file == "python_kernels.py"));
    }
    Ok(())
}

fn ptx_that_ptxas_refuses_is_an_error(folder: &Folder) -> Result<(), Failed> {
    let ptx = folder.text("numba.ptx")?;
    fs::write(folder.path("bad.ptx"), ptx.replace("ret;", "return;"))?;
    let error = folder.inspect("bad.ptx", &Options::default()).err().ok_or("accepted")?;
    assert!(error.message().is_some_and(|text| text.contains("ptxas failed: input, line")), "{error:?}");

    let error = Toolkit::from_env().assemble(&ptx, "sm_75".parse()?, None).err().ok_or("accepted")?;
    assert!(error.to_string().contains("needs a newer GPU than sm_75"), "{error}");
    Ok(())
}
