//! A mistake in a ladder's file names its line, before anything is assembled or launched.

use launchfit::ladder::Argument;
use launchfit::ladder::own;
use libtest_mimic::{Failed, Trial};

use crate::command::assert_has;
use crate::needs;
use crate::support::Folder;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("mistakes::name_their_line", name_their_line),
        Trial::test("mistakes::data_is_seeded_or_read", data_is_seeded_or_read),
        needs::test("mistakes::cpp_names_its_types", || needs::program("nvcc"), |_| cpp_names_its_types()),
    ]
}

fn name_their_line() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.npy("short.npy", "<f4", 1000, [[0; 4]; 10]);
    folder.npy("huge.npy", "<f4", "9999999999999, 9999999999999", []);
    folder.npy("ten.npy", "<f4", 10, [[0; 4]; 10]);
    folder.npy("whole.npy", "<i4", 10, [[0; 4]; 10]);
    folder.edit("twice.ptx", "new.ptx", "sm_75", "sm_120");
    let (input, output, block) = (r#"{ input = "f32" }"#, r#"{ output = "f32" }"#, "launch = { block = 128 }");
    for (old, new, line, cause) in [
        ("len = 1000", "len = 0", 1, "at least 1"),
        ("len = 1000", "len = 1,000", 1, "expected"),
        ("len = 1000", "len = 1_000_000_000_000", 3, "more than 16 GiB"),
        ("len = 1000", "len = 9\nkernel = \"thrice\"", 2, "twice"),
        ("len = 1000", "len = 9\ntolerance = 1e-4", 2, "{ relative = 1e-4"),
        ("len = 1000", "len = 9\ntime_limit_s = -1", 2, "above 0"),
        (input, r#"{ input = "float" }"#, 3, "`float` is not a type"),
        (input, r#"{ in = "f32" }"#, 3, "`input`, `output` or `inout`"),
        (input, r#"{ input = "f32", size = 4 }"#, 3, "unknown field `size`"),
        (input, r#"{ input = "u8", range = [0, 257] }"#, 3, "not a range of u8"),
        (input, r#"{ input = "f32", file = "absent.npy" }"#, 3, "absent.npy"),
        (input, r#"{ input = "f32", file = "twice.ptx" }"#, 3, "not a file of `numpy.save`"),
        (input, r#"{ input = "f32", file = "short.npy" }"#, 3, "cut short"),
        (input, r#"{ input = "f32", file = "huge.npy" }"#, 3, "larger than 16 GiB"),
        (input, r#"{ input = "f32", file = "whole.npy" }"#, 3, "holds i32, not f32"),
        (output, r#"{ output = "f32", expect = "ten.npy" }"#, 4, "has 10 elements, and the array's `len` is 1000"),
        (output, r#"{ output = "f32", file = "ten.npy" }"#, 4, "`expect`"),
        (r#"u32 = "len""#, r#"u8 = "len""#, 5, "1000 is not a value of u8"),
        (r#"u32 = "len""#, r#"u64 = "len""#, 2, "argument 3 is u64, and parameter 3 of `twice` is `.param .u32 n`"),
        (r#"u32 = "len""#, r#"f32 = "len""#, 2, "argument 3 is f32"),
        (r#"{ u32 = "len" },"#, "", 2, "takes 3 parameters, and the arguments make 2"),
        (input, r#"{ input = "f32", slice = true }"#, 2, "the arguments make 4"),
        ("twice.ptx", "absent.cu", 10, "cannot read absent.cu"),
        ("twice.ptx", "ten.npy", 10, "is not CUDA C++, Rust, PTX or a cubin"),
        ("twice.ptx", "new.ptx", 10, "built for sm_120, which sm_90 cannot load"),
        (block, "launch = { blocks = 128 }", 11, "unknown field `blocks`"),
        (block, "launch = { block = \"big\" }", 11, "such as [16, 16]"),
        (block, "launch = { grid = { per_thread = 0 } }", 11, "cannot be empty"),
        (block, "build = { max_registers = 300 }", 11, "from 16 to 255"),
        (block, "build = { min_blocks = 2 }", 10, "`min_blocks` needs a `launch_bound`"),
        (block, "variant = \"f32\"", 11, "`variant` is only for the suite's own cases"),
        ("file = \"twice.ptx\"", "", 9, "needs a `file`"),
        (block, "from = \"plain\"", 11, "no earlier step"),
        (block, "arguments = [{ u32 = 1 }]", 11, "its arrays must be the ladder's"),
        (block, "[[step]]\nname = \"plain\"\nfile = \"twice.ptx\"", 12, "two steps are named"),
    ] {
        folder.edit("twice.toml", "bad.toml", old, new);
        assert_has(&folder.printed("--ladder bad.toml --gpu h100", 2), &[&format!("bad.toml, line {line}: "), cause]);
    }
    assert_has(&folder.printed("--ladder . --gpu h100", 2), &["the folder . has no ladder.toml"]);
    assert_has(&folder.printed("--ladder twice.toml --html twice.toml", 2), &["is the ladder's file"]);
    Ok(())
}

fn data_is_seeded_or_read() -> Result<(), Failed> {
    let folder = Folder::new();
    let values = |input: &str, seed: u64, place: usize| {
        folder.edit("twice.toml", "data.toml", r#"input = "f32""#, &format!("input = \"f32\", {input}"));
        let ladder = own::load(&folder.path().join("data.toml"), "sm_90".parse().unwrap()).unwrap();
        let bytes = ladder.steps[0].arguments.iter().find_map(Argument::array).unwrap().initial(seed, place).unwrap();
        bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect::<Vec<_>>()
    };
    let random = values("range = [-4, -2]", 1, 0);
    assert!(random.len() == 1000 && random.iter().all(|value| (-4.0..=-2.0).contains(value)));
    assert!((random.iter().sum::<f32>() / 1000.0 + 3.0).abs() < 0.1);
    assert_eq!(values("range = [-4, -2]", 1, 0), random);
    assert!(values("range = [-4, -2]", 2, 0) != random && values("range = [-4, -2]", 1, 1) != random);

    folder.npy("little.npy", "<f4", 2, [1.5_f32, -2.0].map(f32::to_le_bytes));
    folder.npy("big.npy", ">f4", 2, [1.5_f32, -2.0].map(f32::to_be_bytes));
    assert_eq!(
        [values("len = 2, file = \"little.npy\"", 1, 0), values("len = 2, file = \"big.npy\"", 1, 0)],
        [[1.5, -2.0]; 2]
    );
    Ok(())
}

fn cpp_names_its_types() -> Result<(), Failed> {
    let folder = Folder::new();
    for (old, new, cause) in [
        (
            "\"f64\"",
            "\"f32\"",
            "argument 1 is an array of f32, and parameter 1 of `normalise(double*, int)` is `double*`",
        ),
        (", { u32 = \"len\" }", "", "the first that is missing has the type `int`"),
        ("kernel = \"normalise\"", "", "`kernel` must name one"),
        ("launch = { block = 1024 }", "", "line 9: step `wide`: nvcc failed"),
    ] {
        folder.edit("rows.toml", "bad.toml", old, new);
        if cause.contains("nvcc") {
            folder.write("width.cuh", "");
        }
        assert_has(&folder.printed("--ladder bad.toml --gpu h100", 2), &[cause]);
    }
    Ok(())
}
