//! The `mirlathe` command.

/// With glibc's allocator, page faults and `malloc` are a third of the time to reprint a file.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mirlathe::Command::new().run()
}
