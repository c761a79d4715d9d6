//! A library for `LD_PRELOAD` that notes how much of a SQLite log a power cut would take.
//!
//! Beside each `-wal` file it keeps a `.unsynced` file, with the offset of every write since the log's last sync.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{self, File};
use std::io::Write;
use std::mem::transmute;
use std::path::PathBuf;

const RTLD_NEXT: *mut c_void = -1_isize as *mut c_void;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

fn notes_of(descriptor: c_int) -> Option<PathBuf> {
    let path = fs::read_link(format!("/proc/self/fd/{descriptor}")).ok()?;
    path.to_str()?.ends_with("-wal").then(|| path.with_extension("unsynced"))
}

#[unsafe(no_mangle)]
extern "C" fn pwrite64(descriptor: c_int, bytes: *const c_void, length: usize, offset: i64) -> isize {
    // A full disk refuses the note, and then the write too.
    if let Some(Ok(mut notes)) = notes_of(descriptor).map(|path| File::options().create(true).append(true).open(path)) {
        let _ = notes.write_all(&offset.to_le_bytes());
    }
    type Real = extern "C" fn(c_int, *const c_void, usize, i64) -> isize;
    // SAFETY: the C library has this function, with this signature.
    let real = unsafe { transmute::<*mut c_void, Real>(dlsym(RTLD_NEXT, c"pwrite64".as_ptr())) };
    real(descriptor, bytes, length, offset)
}

#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    sync(c"fsync", descriptor)
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    sync(c"fdatasync", descriptor)
}

fn sync(name: &CStr, descriptor: c_int) -> c_int {
    // SAFETY: the C library has both functions, with this signature.
    let real = unsafe { transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(dlsym(RTLD_NEXT, name.as_ptr())) };
    let result = real(descriptor);
    if result == 0 {
        notes_of(descriptor).map(File::create);
    }
    result
}
