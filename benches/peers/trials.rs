//! What is raced against what.

use launchfit::ladder::protocol::Pattern;

use crate::results::SAME;

/// A function of the peers' library.
#[derive(Clone, Copy)]
pub struct Rival {
    pub name: &'static str,
    pub symbol: &'static str,
    /// Whether the caller chooses its block. CUB's device-wide algorithms choose their own.
    pub takes_block: bool,
}

pub struct Trial {
    pub name: &'static str,
    pub step: (&'static str, &'static str),
    pub len: u64,
    pub pattern: Pattern,
    pub rivals: Vec<Rival>,
    /// Other lengths at which to race the first rival. The last is past 2^32 bytes.
    pub lens: Vec<u64>,
    /// Whether it draws so much power that the GPU lowers its clock.
    pub throttles: bool,
}

const fn kernel(name: &'static str, symbol: &'static str) -> Rival {
    Rival { name, symbol, takes_block: true }
}

const fn library(name: &'static str, symbol: &'static str) -> Rival {
    Rival { name, symbol, takes_block: false }
}

impl Trial {
    pub fn needs_cublas(&self) -> bool {
        self.rivals.iter().any(|rival| rival.name.starts_with("cuBLAS"))
    }
}

pub fn all() -> Vec<Trial> {
    let trial = |name, step: (&'static str, _), len, pattern, rivals: &[Rival]| Trial {
        name,
        step,
        len,
        pattern,
        rivals: rivals.to_vec(),
        lens: Vec::new(),
        throttles: step.0 == "tensor-cores",
    };
    let sized = |trial: Trial, powers: &[u32], huge: u64| Trial {
        lens: powers.iter().map(|power| 1 << power).chain([huge]).collect(),
        ..trial
    };
    let same = |name, step, len, symbol| trial(name, step, len, Pattern::Random, &[kernel(SAME, symbol)]);
    let values = [10, 16, 22, 25];

    let doubles = [library("CUB DeviceTransform", "reciprocal_cub_f64"), kernel(SAME, "reciprocal_same_f64")];
    let singles = [library("CUB DeviceTransform", "reciprocal_cub_f32"), kernel(SAME, "reciprocal_same_f32")];
    let queues = [
        library("CUB DeviceSelect::If", "queue_cub_if"),
        library("CUB DeviceSelect::FlaggedIf", "queue_cub_flagged"),
        kernel(SAME, "queue_same"),
    ];
    let products = [library("cuBLAS SGEMM", "product_sgemm"), library("cuBLASLt, tuned", "product_lt")];
    let tensors = [library("cuBLAS", "tensor_gemm"), library("cuBLASLt, tuned", "tensor_lt")];
    let hopper = |name, len| trial(name, ("tensor-cores", "even-shares"), len, Pattern::Random, &tensors);
    let tables = [
        kernel("CUB BlockHistogram", "table_cub"),
        kernel("a plain C++ table", "table_plain"),
        kernel(SAME, "table_same"),
    ];
    let queue = |name, pattern| trial(name, ("work-queue", "staged"), 1 << 28, pattern, &queues);
    let ordered = |name, pattern| trial(name, ("work-queue", "ordered"), 1 << 28, pattern, &queues[..2]);
    let banked = |name, pattern| trial(name, ("stack-table", "banked"), 1 << 17, pattern, &tables[..2]);
    let prefetch = |name, pattern| trial(name, ("stack-table", "prefetch"), 1 << 17, pattern, &tables);

    vec![
        trial("matrix product, 4,096 cubed", ("matrix-product", "pipelined"), 1 << 24, Pattern::Random, &products),
        hopper("bf16 product, 2,304 cubed", 2304 * 2304),
        hopper("bf16 product, 4,096 cubed", 1 << 24),
        hopper("bf16 product, 8,192 cubed", 1 << 26),
        trial(
            "bf16 product, mma.sync",
            ("tensor-cores", "pipelined"),
            1 << 24,
            Pattern::Random,
            &[library(SAME, "tensor_same")],
        ),
        sized(
            trial("reciprocal, f64", ("reciprocal", "wide"), 1 << 28, Pattern::Random, &doubles),
            &values,
            (1 << 29) + 5,
        ),
        sized(
            trial("reciprocal, f32", ("reciprocal", "f32-wide"), 1 << 28, Pattern::Random, &singles),
            &values,
            (1 << 30) + 5,
        ),
        queue("work-queue, 1% kept", Pattern::Kept(1)),
        sized(queue("work-queue, 50% kept", Pattern::Kept(50)), &values, (1 << 30) + 5),
        queue("work-queue, 99% kept", Pattern::Kept(99)),
        queue("work-queue, runs of hits", Pattern::Skewed),
        ordered("ordered queue, 1% kept", Pattern::Kept(1)),
        ordered("ordered queue, 50% kept", Pattern::Kept(50)),
        ordered("ordered queue, 99% kept", Pattern::Kept(99)),
        sized(banked("stack-table", Pattern::Random), &[0, 7, 10, 13], (1 << 19) + 5),
        banked("stack-table, one symbol", Pattern::Skewed),
        prefetch("stack-table, prefetch", Pattern::Random),
        prefetch("stack-table, prefetch, one symbol", Pattern::Skewed),
        same("printf", ("printf", "println"), 1 << 28, "printf_same"),
        same("heap-table", ("heap-table", "pool"), 1 << 16, "pool_same"),
        same("build-profile", ("build-profile", "small-batch"), 1 << 26, "small_batch_same"),
        same("rounding", ("rounding", "fewer-points"), 1 << 22, "series_same"),
        same("register-cap, smaller block", ("register-cap", "smaller-block"), 1 << 19, "gram_whole_same"),
        same("register-cap, cap", ("register-cap", "register-cap"), 1 << 19, "gram_capped_same"),
        same("register-cap, launch bounds", ("register-cap", "launch-bounds"), 1 << 19, "gram_bounded_same"),
        same("register-cap, split", ("register-cap", "split"), 1 << 19, "gram_split_same"),
        same("conversions", ("conversions", "one-check"), 1 << 26, "resample_same"),
    ]
}
