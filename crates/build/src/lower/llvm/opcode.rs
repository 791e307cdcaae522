//! The kinds of instruction.

use super::ffi::same_in_c;

/// What an instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Opcode(u32);

same_in_c!(Opcode);

impl Opcode {
    pub const BRANCH: Self = Self(2);
    pub const UNREACHABLE: Self = Self(7);
    pub const ADD: Self = Self(8);
    pub const FADD: Self = Self(9);
    pub const SUB: Self = Self(10);
    pub const FSUB: Self = Self(11);
    pub const MUL: Self = Self(12);
    pub const FMUL: Self = Self(13);
    pub const UNSIGNED_DIV: Self = Self(14);
    pub const UNSIGNED_REM: Self = Self(17);
    pub const FREM: Self = Self(19);
    pub const SHIFT_LEFT: Self = Self(20);
    pub const SHIFT_RIGHT: Self = Self(21);
    pub const SHIFT_RIGHT_SIGNED: Self = Self(22);
    pub const AND: Self = Self(23);
    pub const OR: Self = Self(24);
    pub const XOR: Self = Self(25);
    pub const ALLOCA: Self = Self(26);
    pub const LOAD: Self = Self(27);
    pub const STORE: Self = Self(28);
    pub const OFFSET: Self = Self(29);
    pub const TRUNCATE: Self = Self(30);
    pub const ZERO_EXTEND: Self = Self(31);
    pub const SIGN_EXTEND: Self = Self(32);
    pub const FP_TO_UI: Self = Self(33);
    pub const FP_TO_SI: Self = Self(34);
    pub const UI_TO_FP: Self = Self(35);
    pub const SI_TO_FP: Self = Self(36);
    pub const FP_TRUNC: Self = Self(37);
    pub const FP_EXT: Self = Self(38);
    pub const PTR_TO_INT: Self = Self(39);
    pub const INT_TO_PTR: Self = Self(40);
    pub const BIT_CAST: Self = Self(41);
    pub const COMPARE: Self = Self(42);
    pub const PHI: Self = Self(44);
    pub const CALL: Self = Self(45);
    pub const SELECT: Self = Self(46);
    pub const FENCE: Self = Self(55);
    pub const COMPARE_EXCHANGE: Self = Self(56);
    pub const READ_MODIFY_WRITE: Self = Self(57);
    pub const SPACE_CAST: Self = Self(60);
    pub const FREEZE: Self = Self(68);
}
