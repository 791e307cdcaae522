//! Small kernels in PTX. `tests/fit` has those that nvcc and rustc make.

use super::*;

/// What a kernel with this body and a tile of 128 words shows, when `asked` is asked for. `%r0` is the thread, `%r1` the
/// block's size and `%r2` an argument, and `STORE` writes the tile at the index `%r3`.
fn shown(body: &str, asked: u32) -> Option<(u64, Evidence, Standing)> {
    let store = "mov.u32 %r8, tile; shl.b32 %r9, %r3, 2; add.s32 %r8, %r8, %r9; st.shared.u32 [%r8], %r0;";
    let ptx = format!(
        ".version 8.0\n.target sm_90\n.shared .align 4 .b8 tile[512];\n\
         .func put(.param .b32 put_param_0) {{ ld.param.u32 %r3, [put_param_0]; STORE ret; }}\n\
         .entry k(.param .u32 n) {{ mov.u32 %r0, %tid.x; mov.u32 %r1, %ntid.x; ld.param.u32 %r2, [n];\n\
         {body}\nEND: ret; }}"
    );
    let found = written_for(&Kernel::new("k"), &ptx.replace("STORE", store), Some(asked.into()), &|_, _| None)?;
    Some((found.block.count(), found.evidence, found.standing))
}

#[test]
fn an_array_shows_the_block_unless_a_guard_protects_it() {
    let array = |threads, standing| Some((threads, Evidence::SharedArray, standing));
    let stride = "mov.u32 %r3, %r0; L: setp.ge.s32 %p, %r3, LIMIT; @%p bra END; STORE add.s32 %r3, %r3, %r1; bra L;";
    for (body, asked, expected) in [
        ("mov.u32 %r3, %r0; STORE", 512, array(128, Standing::Excluded)),
        ("mov.u32 %r3, %r0; STORE", 128, array(128, Standing::Same)),
        ("mov.u32 %r3, %r0; STORE", 64, array(128, Standing::Other)),
        ("mad.lo.s32 %r3, %r0, 2, 1; STORE", 128, array(64, Standing::Excluded)),
        ("{ st.param.b32 [param0+0], %r0; call.uni put, (param0); }", 256, array(128, Standing::Excluded)),
        ("setp.lt.s32 %p, %r0, %r2; @!%p bra END; mov.u32 %r3, %r0; STORE", 512, array(128, Standing::Other)),
        ("setp.gt.u32 %p, %r0, 127; @%p bra END; mov.u32 %r3, %r0; STORE", 512, None),
        ("and.b32 %r3, %r0, 127; STORE", 512, None),
        ("shr.u32 %r3, %r0, 5; STORE", 1024, None),
        (&stride.replace("LIMIT", "128"), 512, None),
    ] {
        assert_eq!(shown(body, asked), expected, "{body} at {asked}");
    }
    assert_ne!(shown(&stride.replace("LIMIT", "%r2"), 512).map(|it| it.2), Some(Standing::Excluded));
}

#[test]
fn a_check_shows_the_block() {
    let check = |threads| Some((threads, Evidence::Check, Standing::Excluded));
    for (body, expected) in [
        ("setp.eq.u32 %p, %r1, 100; @%p bra OK; call.uni __assertfail, (param0); OK:", check(100)),
        ("setp.gt.u32 %p, %r1, 256; setp.eq.u32 %q, %r2, 0; or.pred %p, %p, %q; @%p trap;", check(256)),
        ("setp.ne.u32 %p, %r1, 64; @%p bra END;", check(64)),
        ("setp.ge.u32 %p, %r0, %r2; @%p trap;", None),
    ] {
        assert_eq!(shown(&format!("{body} st.global.u32 [%r2], %r0;"), 512), expected, "{body}");
    }
}
