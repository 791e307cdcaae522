use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::inspect::Cause;

const CUBIN: &[u8] = include_bytes!("../../../tests/read/data/13.0.cubin");

/// Both of nvdisasm's listings in one: each reader skips what is for the other.
const LISTING: &str = r#"
	.section	.text.k,"ax",@progbits
        .type           k,@function
k:
	//## File "k.cu", line 1
        /*0000*/       IADD3 R1, R1, -0x50, RZ ;                // |  1  x      | 1 ^ |
	//## File "/usr/include/load.h", line 9 inlined at "k.cu", line 2
	//## File "k.cu", line 2
        /*0010*/       LDG.E.64 R2, desc[UR4][R4.64] ;          // |  3  :^^    |     |
	//## File "k.cu", line 3
        /*0020*/       STL [R2], R3 ;                           // |  3  :vv    |     |
        /*0030*/       STL.64 [R1+0x48], R2 ;                   // |  3  :vv    |     |
.L_x_0:
	//## File "k.cu", line 4
        /*0040*/       HFMA2.MMA R4, -RZ, RZ, 0, 4.76837158203125e-07 ; // |  4  :::^   |     |
        /*0050*/       LDC.64 R4, c[0x4][R4] ;                  // |  5  :::x^  |     |
        /*0060*/  @!P0 CALL.ABS.NOINC R4 ;                      // |  7 ^:::xv^ |     |
	//## File "k.cu", line 5
        /*0070*/       LDL.LU.64 R2, [R1+0x48] ;                // |  3  :^^    |     |
        /*0080*/       CALL.REL.NOINC `($__internal_0_$__cuda_sm20_div_u64) ; // |  3  :xx    |     |
        .type           $__internal_0_$__cuda_sm20_div_u64,@function
        /*0090*/       RET.REL.NODEC R2 `(k) ;                  // |  3  :vv    |     |
        /*00a0*/       NOP;
"#;

fn read(text: &str) -> Result<Machine, ToolError> {
    let lines: Vec<_> = text.lines().filter_map(|line| line.split("// |").next()).collect();
    let mut facts = Facts::default();
    facts.addresses.insert(8, "vprintf".to_owned());
    machines(&lines.join("\n"), &Ok(life::parse(text)), &facts, &["k"], &Options { sass: true, ..Options::default() })
        .remove(0)
}

fn line(site: &Site) -> u32 {
    site.location.as_ref().unwrap().line
}

#[test]
fn finds_causes_and_spills_without_marks() {
    let machine = read(LISTING).unwrap();
    let findings = machine.trace.findings.iter();
    let found: Vec<_> = findings.map(|f| (f.cause, line(&f.sites[0]))).collect();
    assert_eq!(found, [(Cause::Printf, 4), (Cause::LocalArray, 3), (Cause::DivisionI64, 5)]);
    assert_eq!(machine.trace.array_bytes, [72]);
    assert_eq!((machine.spills.store_bytes, machine.spills.load_bytes), (8, 8));
}

#[test]
fn the_peak_leaves_out_what_a_call_may_overwrite() {
    let profile = read(LISTING).unwrap().profile.unwrap();
    assert_eq!(profile.live_registers, [1, 3, 3, 3, 4, 5, 5, 3, 3, 3]);
    assert_eq!((profile.peak.registers, line(&profile.peak.site)), (5, 4));
    let holders: Vec<_> = profile.holders.iter().map(|h| (line(&h.site), h.registers)).collect();
    assert_eq!(holders, [(2, 2), (4, 2), (1, 1)]);
}

#[test]
fn a_register_that_nothing_has_written_is_not_live() {
    let saved_by_a_callee = |line: &str| match line.match_indices('|').nth(1) {
        Some((end, _)) => format!("{}::{}\n", &line[..end], &line[end..]),
        None => format!("{line}\n"),
    };
    let listing: String = LISTING.lines().map(saved_by_a_callee).collect();
    assert_ne!(life::parse(&listing), life::parse(LISTING));
    let live = |listing| read(listing).unwrap().profile.unwrap().live_registers;
    assert_eq!(live(&listing), live(LISTING));
}

#[test]
fn an_old_header_moves_its_architecture() {
    let mut cubin = [0; 64];
    (cubin[7], cubin[8], cubin[0x30]) = (0x33, 7, 86);
    let new = facts::with_new_header(&cubin).unwrap();
    assert_eq!((new[8], new[0x31]), (8, 86));
    assert_eq!(facts::with_new_header(&new), None);
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "\n", "é", "|", "// |", "/*", "*/", "/*ffffffff*/", ",", "@", "$", "`(k)", "[R1+0xffffffff]", "[R1+-0xffffffff]",
    "CALL ", "STL.128 ", "F2F.F64.F32 ", "1e999", "\", line 99999999999", " inlined at ", ".section .text.k,", "-0x80000000",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 4,
        rng_seed: RngSeed::Fixed(701),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_listing_never_panics(
        edits in prop::collection::vec((any::<Index>(), select(PIECES)), 1..16),
        marks in "[ :^vx]{0,400}",
    ) {
        let text = LISTING.replace(":::^ ", &marks);
        let mut words: Vec<_> = text.split_inclusive(' ').filter(|word| *word != " ").collect();
        for (index, piece) in edits {
            *index.get_mut(&mut words) = piece;
        }
        if let Ok(Ok(profile)) = read(&words.concat()).map(|machine| machine.profile) {
            let held: u32 = profile.holders.iter().map(|holder| holder.registers).sum();
            prop_assert_eq!(held, profile.peak.registers);
        }
    }

    #[test]
    fn a_damaged_cubin_never_panics(edits in prop::collection::vec((any::<Index>(), any::<u8>()), 0..64)) {
        let mut cubin = CUBIN.to_vec();
        for (index, byte) in edits {
            *index.get_mut(&mut cubin) = byte;
        }
        prop_assert_eq!(Facts::read(&cubin).acceptable(&cubin).len(), cubin.len());
    }
}
