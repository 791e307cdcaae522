use super::*;

const MODULE: &str = r#"
// A comment with .entry fake() { in it.
.version 8.0
.target sm_90a, debug
.address_size 64
.extern .func (.param .b64 r) malloc (.param .b64 size);
.extern .func elsewhere ();
.func ping ();
.func target () { call.uni (retval0), malloc, (param0); ret; }
.global .align 8 .u64 table[1] = {target};
.func pong () { @!%p1 call.uni ping, (); ret; }
.func ping () { call.uni pong, (); ret; }
.visible .entry plain(
    .param .u8 flag, .param .u64 .ptr .global .align 256 data, .param .align 16 .b8 both[20], .param .f32 last
)
.maxntid 32, 4
.minnctapersm 2
.pragma "nounroll";
{
    .loc 1 2 3, function_name $L__info_string0+4, inlined_at 1 9 1
    { .reg .b32 t; mov.b64 {t, t}, %rd1; }
$L__BB0_1: ret;
}
.entry recursive() .reqntid 128 .maxnreg 40 { call.uni ping, (); }
.entry indirect() .explicitcluster .reqnctapercluster 2, 1, 1 {
    prototype_0 : .callprototype ()_ ();
    call %rd1, (), prototype_0;
}
.entry unlinked { call elsewhere; }
.file 1 "a } b.cu"
.section .debug_str { $L__info_string0: .b8 102, 0 }
"#;

fn kernel(symbol: &str) -> Kernel {
    let mut kernel = Kernel::new(symbol);
    Module::scan(MODULE).unwrap().fill(&mut kernel);
    kernel
}

#[test]
fn finds_the_entries_and_their_directives() {
    let module = Module::scan(MODULE).unwrap();
    let entries: Vec<_> = module.entries().collect();
    let symbols: Vec<_> = entries.iter().map(|entry| entry.symbol).collect();
    assert_eq!(symbols, ["plain", "recursive", "indirect", "unlinked"]);
    assert_eq!(module.target(), "sm_90a".parse().ok());
    assert!(module.header.debug);
    assert_eq!(entries[0].min_blocks_per_sm, Some(2));
    assert_eq!(entries[1].max_registers, Some(40));
    assert_eq!(kernel("plain").launch_bound, Some(128));
    assert_eq!(kernel("recursive").required_block, Some([128, 1, 1]));
    assert_eq!(kernel("indirect").required_cluster, Some([2, 1, 1]));
}

#[test]
fn pads_parameters_to_their_own_alignment() {
    assert_eq!(kernel("plain").parameter_bytes, Some(40));
    assert_eq!(kernel("unlinked").parameter_bytes, Some(0));
}

#[test]
fn follows_calls() {
    for (symbol, lower_bound, heap) in [
        ("plain", false, Some(false)),
        ("recursive", true, Some(false)),
        ("indirect", true, Some(true)),
        ("unlinked", true, None),
    ] {
        let kernel = kernel(symbol);
        let found = (kernel.stack_is_lower_bound, kernel.uses_heap);
        assert_eq!(found, (lower_bound, heap), "{symbol}");
    }
}

#[test]
fn names_the_line_of_an_item_that_is_cut() {
    let cut = &MODULE[..MODULE.find("$L__BB0_1").unwrap()];
    assert_eq!(Module::scan(cut).err(), Some(ScanError::Cut { line: 13 }));
    assert_eq!(Module::scan("int main()").err(), Some(ScanError::NotPtx));
}

#[test]
fn huge_numbers_do_not_overflow() {
    let text = ".version 8.0 .entry k(.param .b64 a[18446744073709551615]) .maxntid 99999999999, 7 {}";
    let kernel = &Module::scan(text).unwrap().kernels()[0];
    assert_eq!(kernel.parameter_bytes, None);
    assert_eq!(kernel.launch_bound, Some(u32::MAX));
}

#[test]
fn a_parameter_is_without_its_comments() {
    let text = ".version 8.0 .entry a(\n.param .u64 p, // {first}\n.param .f32 q // last\n) {} .entry b() {}";
    let module = Module::scan(text).unwrap();
    assert_eq!(module.function("a").unwrap().parameters, [".param .u64 p", ".param .f32 q"]);
    assert!(module.function("b").unwrap().parameters.is_empty() && module.function("c").is_none());
}

#[test]
fn text_that_stops_before_a_kernel_is_cut_short() {
    let whole = ".version 8.0\n.target sm_90\n.entry a() { ret; }\n";
    for rest in [".visible", ".visible .ent", "\t// .globl\tb\n", ".global .u32 x"] {
        assert_eq!(Module::scan(&format!("{whole}{rest}")).err(), Some(ScanError::Cut { line: 4 }), "{rest}");
    }
    assert!(Module::scan(&format!("{whole}.global .u32 x;\n.file 1 \"a.cu\", 0, 0\n// The end.")).is_ok());
}
