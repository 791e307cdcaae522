//! The errors of frameworks.

use launchfit::read::{self, Error, Note};

#[test]
fn triton_gives_shared_memory_in_each_of_its_forms() {
    for message in [
        "triton.code_gen.OutOfResources: out of resource: shared memoryRequired: 131072Hardware limit: 101376",
        "(Worker pid=77) OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376. Reducing block sizes",
        "OutOfResources: out of resource: shared memory, Required: 131\n072, Hardware limit: 101\n376. Reducing",
    ] {
        let launch = read::log(message).unwrap().launch;
        assert_eq!(launch.dynamic_shared_bytes, Some(131_072), "{message}");
        assert_eq!(launch.shared_limit_bytes, Some(101_376), "{message}");
        assert!(launch.shared_opt_in);
    }
}

#[test]
fn cuda_jl_gives_each_of_its_diagnoses() {
    let read = |message: &str| read::log(&format!("ERROR: LoadError: {message}")).unwrap();
    let registers = read(
        "Block register count exceeds device limit (80 regs/thread * 896 threads/block = 71680 > 65536 regs/block).",
    );
    assert_eq!(registers.kernels[0].registers, Some(80));
    assert_eq!(registers.launch.block, Some([896, 1, 1]));
    let limit = read("Number of threads per block exceeds kernel limit (768 > 512).").launch;
    assert_eq!((limit.block, limit.max_block), (Some([768, 1, 1]), Some(512)));
    let deep = read("Number of threads in z-dimension exceeds device limit (100 > 64).");
    assert_eq!(deep.launch.block, Some([1, 1, 100]));
    let tall = read("Number of blocks in y-dimension exceeds device limit (80000 > 65535).");
    assert_eq!(tall.launch.grid, Some([1, 80_000, 1]));
    let shared = read("Amount of dynamic shared memory exceeds kernel limit (62.500 KiB > 48.000 KiB).").launch;
    assert_eq!((shared.dynamic_shared_bytes, shared.shared_opt_in), (Some(64_000), false));
    let parameters = read("Kernel invocation uses too much parameter memory.\n5.000 KiB exceeds the 4.000 KiB limit");
    assert_eq!(parameters.kernels[0].parameter_bytes, Some(5120));
}

#[test]
fn a_launch_shape_beside_a_log_is_kept() {
    for shape in [" grid=(12,1,1),  block=(32,32,1)", "Grid [12x1x1] | Block [32x32x1]"] {
        let text = format!("ptxas info : Used 70 registers\nCUDA_ERROR_LAUNCH_OUT_OF_RESOURCES\n{shape}");
        let launch = read::log(&text).unwrap().launch;
        assert_eq!((launch.grid, launch.block), (Some([12, 1, 1]), Some([32, 32, 1])));
        assert_eq!(launch.error, Some("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"));
    }
}

#[test]
fn profilers_give_registers_with_a_caveat() {
    for text in [
        "Registers Per Thread: 56",
        "Block Size 256\nRegisters Per Thread    register/thread    56",
        "Register Ratio = 0.875 ( 28672 / 32768 ) [56 registers per thread]",
    ] {
        let reading = read::log(text).unwrap();
        assert_eq!(reading.kernels[0].registers, Some(56), "{text}");
        assert_eq!(reading.notes, [Note::ProfilerRegisters]);
    }
}

#[test]
fn a_bare_error_is_told_what_to_collect() {
    let resources = "LAUNCH_OUT_OF_RESOURCES";
    for (message, name) in [
        ("RuntimeError: cuda runtime error (7) : too many resources requested for launch at a.cu:3", resources),
        ("CudaAPIError: [701] Call to cuLaunchKernel results in CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", resources),
        ("pycuda._driver.LaunchError: cuLaunchGrid failed: launch out of resources", resources),
        ("cudaErrorLaunchOutOfResources", resources),
        ("CUDALaunch Error: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES\n grid=(2,1,1),  block=(1024,1,1)", resources),
        ("CUDA error 9 at a.cu:3: invalid configuration argument", "INVALID_VALUE"),
        ("Kernel invocation uses too much parameter memory.", "INVALID_VALUE"),
        ("cudaErrorCooperativeLaunchTooLarge", "COOPERATIVE_LAUNCH_TOO_LARGE"),
        ("a kernel launch error has occurred due to cluster misconfiguration", "INVALID_CLUSTER_SIZE"),
    ] {
        let error = read::log(message).unwrap_err();
        assert!(matches!(error, Error::BareMessage { error } if error.ends_with(name)), "{message}: {error}");
        let asks_for_registers = error.to_string().contains("-Xptxas -v");
        assert!(
            asks_for_registers == (name == resources) && error.to_string().contains("--grid") != asks_for_registers
        );
    }
}
