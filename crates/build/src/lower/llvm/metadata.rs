//! Notes on instructions: where in the source one comes from, and which loops to unroll.

use std::path::PathBuf;

use super::ffi::{c_api, handles};
use super::{Context, Value, context, text};

handles!(Node);

/// LLVM leaves `llvm.loop.unroll.disable` on loops of its own, so this stands beside the user's.
const STAY_ROLLED: &str = "launchfit.no_unroll";

/// A position in the source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// The folder that rustc ran in, which `file` may be relative to.
    pub folder: PathBuf,
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    /// Without its module or its generic arguments.
    pub function: String,
}

impl Node {
    c_api! {
        fn line(self: Self) -> u32 = LLVMDILocationGetLine;
        fn column(self: Self) -> u32 = LLVMDILocationGetColumn;
        fn scope(self: Self) -> Node = LLVMDILocationGetScope;
        fn caller(self: Self) -> Option<Node> = LLVMDILocationGetInlinedAt;
        fn file(self: Self) -> Option<Node> = LLVMDIScopeGetFile;
        fn folder_name(self: Self, len: &mut u32) -> *const u8 = LLVMDIFileGetDirectory;
        fn file_name(self: Self, len: &mut u32) -> *const u8 = LLVMDIFileGetFilename;
    }

    fn path(self, part: fn(Self, &mut u32) -> *const u8) -> PathBuf {
        let mut len = 0;
        self.file().map(|file| text(part(file, &mut len), len as usize).into()).unwrap_or_default()
    }
}

c_api! {
    fn location(instruction: Value) -> Option<Node> = LLVMInstructionGetDebugLoc;
    fn set_location(instruction: Value, location: Option<Node>) = LLVMInstructionSetDebugLoc;
    fn new_location(context: Context, line: u32, column: u32, scope: Node, caller: Option<Node>) -> Node = LLVMDIBuilderCreateDebugLocation;
    fn subprogram(function: Value) -> Option<Node> = LLVMGetSubprogram;
    fn set_subprogram(function: Value, subprogram: Option<Node>) = LLVMSetSubprogram;
    fn as_value(context: Context, node: Node) -> Value = LLVMMetadataAsValue;
    fn placeholder(context: Context, fields: usize, count: usize) -> Node = LLVMTemporaryMDNode;
    fn fill_in(placeholder: Node, with: Node) = LLVMMetadataReplaceAllUsesWith;
    fn tuple(context: Context, fields: *const Node, count: usize) -> Node = LLVMMDNodeInContext2;
    fn new_string(context: Context, text: *const u8, len: usize) -> Node = LLVMMDStringInContext2;
    fn note_kind(context: Context, name: *const u8, len: u32) -> u32 = LLVMGetMDKindIDInContext;
    fn note(instruction: Value, kind: u32) -> Option<Value> = LLVMGetMetadata;
    fn set_note(instruction: Value, kind: u32, note: Option<Value>) = LLVMSetMetadata;
    fn field_count(node: Value) -> u32 = LLVMGetMDNodeNumOperands;
    fn field(node: Value, index: u32) -> Option<Value> = LLVMGetOperand;
    fn string(node: Value, len: &mut u32) -> *const u8 = LLVMGetMDString;
}

fn kind(name: &str) -> u32 {
    note_kind(context(), name.as_ptr(), name.len() as u32)
}

/// A block's fields are its file and the scope around it. A function has more, and the third is its name.
fn function_name(scope: Value) -> Option<String> {
    if field_count(scope) == 2 {
        return function_name(field(scope, 1)?);
    }
    let mut len = 0;
    let name = text(string(field(scope, 2)?, &mut len), len as usize);
    name.split('<').next().map(str::to_owned)
}

impl Value {
    /// `#pragma unroll`, on the branch that closes a loop. One that is to stay rolled does.
    pub fn ask_to_unroll(self, on: bool) {
        if !self.stays_rolled() {
            self.ask_of_loop(if on { &["llvm.loop.unroll.full"] } else { &[] });
        }
    }

    /// Keeps a loop rolled until it is [asked](Self::ask_to_unroll) again.
    pub fn pause_unrolling(self) {
        if !self.stays_rolled() {
            self.ask_of_loop(&["llvm.loop.unroll.disable"]);
        }
    }

    /// `#pragma unroll 1`, on the branch that closes a loop.
    pub fn keep_rolled(self) {
        self.ask_of_loop(&["llvm.loop.unroll.disable", STAY_ROLLED]);
    }

    pub fn stays_rolled(self) -> bool {
        let requests =
            note(self, kind("llvm.loop")).into_iter().flat_map(|note| (1..field_count(note)).map(move |at| (note, at)));
        let mut names = requests.filter_map(|(note, at)| field(field(note, at).filter(|&it| field_count(it) == 1)?, 0));
        names.any(|name| {
            let mut len = 0;
            text(string(name, &mut len), len as usize) == STAY_ROLLED
        })
    }

    fn ask_of_loop(self, requests: &[&str]) {
        let note = (!requests.is_empty()).then(|| {
            // A loop's note starts with itself.
            let itself = placeholder(context(), 0, 0);
            let field = |name: &&str| tuple(context(), &new_string(context(), name.as_ptr(), name.len()), 1);
            let fields: Vec<Node> = [itself].into_iter().chain(requests.iter().map(field)).collect();
            let note = tuple(context(), fields.as_ptr(), fields.len());
            fill_in(itself, note);
            as_value(context(), note)
        });
        set_note(self, kind("llvm.loop"), note);
    }

    pub fn remove_note(self, name: &str) {
        set_note(self, kind(name), None);
    }

    /// Makes a function the one that the lines in the body of `old` belong to.
    pub(super) fn take_lines(self, old: Value) {
        set_subprogram(self, subprogram(old));
    }

    /// The line of this instruction, and those of the calls that it was inlined through, from the outermost.
    pub fn places(self) -> Vec<Place> {
        let place = |location: Node| Place {
            folder: location.scope().path(Node::folder_name),
            file: location.scope().path(Node::file_name),
            line: location.line(),
            column: location.column(),
            function: function_name(as_value(context(), location.scope())).unwrap_or_default(),
        };
        super::list(location(self), Node::caller).into_iter().rev().map(place).collect()
    }

    /// Puts this instruction on a line of its function's file, or on none.
    pub fn set_line(self, line: Option<(u32, u32)>) {
        let new = |(line, column)| Some(new_location(context(), line, column, subprogram(self.function())?, None));
        set_location(self, line.and_then(new));
    }
}
