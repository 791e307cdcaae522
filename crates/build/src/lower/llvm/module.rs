//! Modules, and the target machine that optimises and emits them.

use std::ffi::c_char;
use std::ptr::null;

use super::ffi::{Returned, c_api, handles, same_in_c};
use super::{Context, Type, Value, c, context, list, text};

handles!(Module, Machine, Buffer, Object);

const TRIPLE: &std::ffi::CStr = c"nvptx64-nvidia-cuda";

/// Who can see a symbol.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Linkage(u32);

same_in_c!(Linkage);

impl Linkage {
    pub const EXTERNAL: Self = Self(0);
    /// Linked in only where something uses it.
    pub const ON_DEMAND: Self = Self(3);
    pub const INTERNAL: Self = Self(8);
    pub const PRIVATE: Self = Self(9);
}

type Message<'a> = &'a mut *const c_char;

c_api! {
    fn buffer(bytes: *const u8, len: usize, name: *const c_char) -> Buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy;
    fn buffer_start(buffer: Buffer) -> *const u8 = LLVMGetBufferStart;
    fn buffer_len(buffer: Buffer) -> usize = LLVMGetBufferSize;
    fn parse(context: Context, buffer: Buffer, out: &mut Option<Module>, why: Message) -> bool = LLVMParseIRInContext;
    fn open(context: Context, buffer: Buffer, out: &mut Option<Module>, why: Message) -> bool = LLVMGetBitcodeModuleInContext;
    fn find_target(triple: *const c_char, out: &mut Option<Object>, why: Message) -> bool = LLVMGetTargetFromTriple;
    fn create_machine(target: Object, triple: *const c_char, cpu: *const c_char, features: *const c_char, level: u32, relocation: u32, model: u32) -> Machine = LLVMCreateTargetMachine;
    fn pass_options() -> Object = LLVMCreatePassBuilderOptions;
    fn set_inline_threshold(options: Object, threshold: u32) = LLVMPassBuilderOptionsSetInlinerThreshold;
    fn run(module: Module, passes: *const c_char, machine: Option<Machine>, options: Object) -> Option<Object> = LLVMRunPasses;
    fn run_on(function: Value, passes: *const c_char, machine: Machine, options: Object) -> Option<Object> = LLVMRunPassesOnFunction;
    fn error_text(error: Object) -> String = LLVMGetErrorMessage;
    fn size_of_type(layout: Object, of: Type) -> u64 = LLVMABISizeOfType;
    fn alignment_of_type(layout: Object, of: Type) -> u32 = LLVMABIAlignmentOfType;
}

impl Module {
    c_api! {
        fn first_function(self: Self) -> Option<Value> = LLVMGetFirstFunction;
        fn first_variable(self: Self) -> Option<Value> = LLVMGetFirstGlobal;
        fn named_function(self: Self, name: *const c_char) -> Option<Value> = LLVMGetNamedFunction;
        fn named_variable(self: Self, name: *const c_char) -> Option<Value> = LLVMGetNamedGlobal;
        fn new_function(self: Self, name: *const c_char, signature: Type) -> Value = LLVMAddFunction;
        fn new_variable(self: Self, contents: Type, name: *const c_char, space: u32) -> Value = LLVMAddGlobalInAddressSpace;
        fn set_triple(self: Self, triple: *const c_char) = LLVMSetTarget;
        fn set_layout(self: Self, layout: Object) = LLVMSetModuleDataLayout;
        fn layout(self: Self) -> Object = LLVMGetModuleDataLayout;
        fn link_in(self: Self, other: Module) -> bool = LLVMLinkModules2;
        fn check(self: Self, action: u32, why: Message) -> bool = LLVMVerifyModule;
        fn bitcode_buffer(self: Self) -> Buffer = LLVMWriteBitcodeToMemoryBuffer;
        pub fn ir(self: Self) -> String = LLVMPrintModuleToString;
        pub fn strip_lines(self: Self) -> bool = LLVMStripModuleDebugInfo;
    }

    pub fn functions(self) -> Vec<Value> {
        list(self.first_function(), Value::next_function)
    }

    /// The functions that have a body.
    pub fn definitions(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration())
    }

    pub fn variables(self) -> Vec<Value> {
        list(self.first_variable(), Value::next_variable)
    }

    pub fn symbols(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().chain(self.variables())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().flat_map(Value::instructions)
    }

    pub fn symbol(self, name: &str) -> Option<Value> {
        self.named_function(c(name).as_ptr()).or_else(|| self.named_variable(c(name).as_ptr()))
    }

    /// The function of this name, declared if need be.
    pub fn declare(self, name: &str, signature: Type) -> Value {
        self.named_function(c(name).as_ptr()).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// A new function. LLVM numbers its name if that is taken.
    pub fn add_function(self, name: &str, signature: Type) -> Value {
        self.new_function(c(name).as_ptr(), signature)
    }

    pub fn add_variable(self, name: &str, contents: Type, space: u32) -> Value {
        self.new_variable(contents, c(name).as_ptr(), space)
    }

    pub fn size_bytes(self, of: Type) -> u64 {
        size_of_type(self.layout(), of)
    }

    pub fn alignment_bytes(self, of: Type) -> u32 {
        alignment_of_type(self.layout(), of)
    }

    /// If two modules define one name, LLVM says so and ends the process.
    pub fn link(self, other: Module) {
        assert!(!self.link_in(other), "the crates cannot be linked");
    }

    /// Runs passes that know nothing of the GPU.
    pub fn run_for_any_machine(self, passes: &str, inline_threshold: u32) {
        let options = pass_options();
        set_inline_threshold(options, inline_threshold);
        expect_no(run(self, c(passes).as_ptr(), None, options));
    }

    pub fn verify(self) -> Result<(), String> {
        const ONLY_REPORT: u32 = 2;
        let mut why = null();
        if self.check(ONLY_REPORT, &mut why) { Err(String::from_raw(why)) } else { Ok(()) }
    }

    pub fn bitcode(self) -> &'static [u8] {
        let buffer = self.bitcode_buffer();
        // SAFETY: the buffer has that many bytes, and is never freed.
        unsafe { std::slice::from_raw_parts(buffer_start(buffer), buffer_len(buffer)) }
    }
}

impl Machine {
    c_api! {
        fn layout(self: Self) -> Object = LLVMCreateTargetDataLayout;
        fn emit_to(self: Self, module: Module, form: u32, why: Message, out: &mut Option<Buffer>) -> bool = LLVMTargetMachineEmitToMemoryBuffer;
    }

    pub fn new(cpu: &str, features: &str, optimise: bool) -> Self {
        let mut target = None;
        find_target(TRIPLE.as_ptr(), &mut target, &mut null());
        let (target, level) = (target.expect("NVPTX is initialised"), if optimise { 3 } else { 0 });
        create_machine(target, TRIPLE.as_ptr(), c(cpu).as_ptr(), c(features).as_ptr(), level, 0, 0)
    }

    /// Reads IR for this machine. Bitcode's functions are read only when they are linked in.
    pub fn read(self, ir: &[u8], lazily: bool) -> Result<Module, String> {
        let (mut module, mut why) = (None, null());
        let reader = if lazily && ir.starts_with(b"BC") { open } else { parse };
        reader(context(), buffer(ir.as_ptr(), ir.len(), c"".as_ptr()), &mut module, &mut why);
        let module = module.ok_or_else(|| String::from_raw(why))?;
        module.set_triple(TRIPLE.as_ptr());
        module.set_layout(self.layout());
        Ok(module)
    }

    /// Runs passes, named as for `opt -passes`.
    pub fn run(self, module: Module, passes: &str) {
        expect_no(run(module, c(passes).as_ptr(), Some(self), pass_options()));
    }

    pub fn run_on(self, function: Value, passes: &str) {
        expect_no(run_on(function, c(passes).as_ptr(), self, pass_options()));
    }

    pub fn emit(self, module: Module) -> String {
        let (mut out, mut why) = (None, null());
        let failed = self.emit_to(module, 0, &mut why, &mut out);
        let out = out.filter(|_| !failed).unwrap_or_else(|| panic!("{}", String::from_raw(why)));
        text(buffer_start(out), buffer_len(out))
    }
}

fn expect_no(error: Option<Object>) {
    if let Some(error) = error {
        panic!("{}", error_text(error));
    }
}
