//! Whatever is read comes out byte for byte, and can be renumbered and reprinted.

#![no_main]

use mirlathe_ir::{Module, Style};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Module::from_bytes("fuzz.mir", bytes.to_vec()) {
        Err(error) => drop(error.to_string()),
        Ok(mut module) => {
            assert_eq!(module.print().as_bytes(), bytes);
            module.run_lines();
            for function in &module.functions {
                module.ir_function(function).map(|ir| ir.local_names());
            }
            for function in &mut module.functions {
                function.renumber_vregs();
                function.renumber_blocks();
                function.repair();
            }
            module.print();
            module.print_with(Style { reprint: true, spelling: None });
        }
    }
});
