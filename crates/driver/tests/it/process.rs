use std::time::Duration;

use mirlathe_driver::process::{Cancel, Ending, Job, Limits, shell_quote};

fn sh(script: &str) -> Job {
    Job::new("sh").args(["-c", script])
}

/// Whether the process whose number is `pid` ends (a zombie has ended) within a few seconds.
fn ends(pid: &str) -> bool {
    (0..500).any(|_| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        std::thread::sleep(Duration::from_millis(10));
        stat.map_or(true, |stat| stat.contains(") Z "))
    })
}

#[test]
fn reports_status_signal_and_both_streams() {
    let outcome = sh("cat; echo err >&2; exit 3").stdin("in").run().unwrap();
    assert_eq!(outcome.ending, Ending::Exited(3));
    assert_eq!((&*outcome.stdout_text(), &*outcome.stderr_text()), ("in", "err\n"));
    assert!(outcome.peak_memory > 0);
    assert_eq!(sh("kill -SEGV $$").run().unwrap().ending.to_string(), "was killed by SIGSEGV");
    assert!(Job::new("/no/such/tool").run().unwrap_err().to_string().contains("/no/such/tool"));
}

#[test]
fn a_time_out_kills_the_whole_group() {
    let job = sh("sleep 100 & echo $!; wait").time_limit(Duration::from_secs(1));
    let outcome = job.run().unwrap();
    assert_eq!(outcome.ending, Ending::TimedOut);
    assert!(ends(&outcome.stdout_text()));
}

#[test]
fn a_child_left_behind_is_killed_and_not_waited_for() {
    let outcome = sh("sleep 100 & echo $!").time_limit(Duration::from_secs(50)).run().unwrap();
    assert!(outcome.success());
    assert!(ends(&outcome.stdout_text()));
}

#[test]
fn cancelling_stops_a_running_job() {
    let cancel = Cancel::new().unwrap();
    let job = sh("sleep 100").cancelled_by(&cancel);
    let running = std::thread::spawn(move || job.run().unwrap().ending);
    std::thread::sleep(Duration::from_millis(50));
    cancel.cancel();
    assert_eq!(running.join().unwrap(), Ending::Cancelled);
}

#[test]
fn long_output_keeps_its_ends() {
    let limits = Limits { output: 14, ..Limits::default() };
    let outcome = Job::new("seq").arg("500000").limits(limits).run().unwrap();
    assert_eq!(outcome.stdout_text(), "1\n2\n3\n4500000\n");
    assert!(outcome.truncated);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_limited() {
    let hungry = Job::new("dd").args(["if=/dev/zero", "of=/dev/null", "bs=64M", "count=1"]);
    assert!(hungry.run().unwrap().peak_memory > 60 << 20);
    let limits = Limits { memory: Some(32 << 20), ..Limits::default() };
    assert!(!hungry.limits(limits).run().unwrap().success());
}

#[test]
fn quoted_words_survive_a_shell() {
    for word in ["", "a b", "it's", "$(x) `y` \\ \"", "*"] {
        let echoed = sh(&format!("printf %s {}", shell_quote(word))).check().unwrap();
        assert_eq!(echoed.stdout_text(), word);
    }
}
