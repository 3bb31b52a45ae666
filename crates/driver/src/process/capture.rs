//! Bounded capture of one output stream.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;

use rustix::io::Errno;

const CHUNK: usize = 64 << 10;
/// More chunks than the largest pipe holds.
const CHUNKS_IN_A_PIPE: usize = 64;

/// The first and the last bytes read from a pipe.
pub(super) struct Capture {
    pipe: Option<OwnedFd>,
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    truncated: bool,
}

impl Capture {
    pub(super) fn new(pipe: Option<OwnedFd>, limit: usize) -> Self {
        let pipe = pipe.filter(|pipe| rustix::io::ioctl_fionbio(pipe, true).is_ok());
        Capture { pipe, half: limit / 2, head: Vec::new(), tail: VecDeque::new(), truncated: false }
    }

    /// The pipe, until its end has been read.
    pub(super) fn pipe(&self) -> Option<&OwnedFd> {
        self.pipe.as_ref()
    }

    /// Reads a chunk without blocking, and says whether there may be more right now.
    pub(super) fn read_some(&mut self) -> bool {
        let Some(pipe) = &self.pipe else { return false };
        let mut buffer = [std::mem::MaybeUninit::uninit(); CHUNK];
        match rustix::io::read(pipe, &mut buffer) {
            Err(Errno::INTR) => true,
            Err(Errno::AGAIN) => false,
            Ok(([], _)) | Err(_) => {
                self.pipe = None;
                false
            }
            Ok((bytes, _)) => {
                self.keep(bytes);
                true
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.truncated |= excess > 0;
        self.tail.drain(..excess);
    }

    /// Takes what the pipe still holds, without waiting for a writer that escaped the group.
    pub(super) fn finish(mut self) -> (Vec<u8>, bool) {
        for _ in 0..CHUNKS_IN_A_PIPE {
            if !self.read_some() {
                break;
            }
        }
        self.head.extend(self.tail);
        (self.head, self.truncated)
    }
}
