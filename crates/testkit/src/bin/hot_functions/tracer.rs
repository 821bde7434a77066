//! Learns which functions a process runs, from a breakpoint in each that goes once it is hit.
//!
//! The process runs at full speed and can enter its sandbox, which it could not under an emulator.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use libc::{c_long, c_uint, pid_t};
use rustix::process::{WaitOptions, wait};

pub(crate) const FLAG: &str = "--trace";
const BREAKPOINT: u8 = 0xcc;
const INSTRUCTION_POINTER: usize = libc::RIP as usize * size_of::<c_long>();

#[derive(Default)]
struct Function {
    /// Identical functions are merged, and their section may have any of the names.
    names: Vec<String>,
    first_byte: [u8; 1],
}

/// Appends the names to the file `list`.
pub(crate) fn run(list: &str, binary: &str, args: &[String]) -> ExitCode {
    let (names, status) = trace(binary, args).expect("trace the binary");
    let mut list = File::options().create(true).append(true).open(list).expect("open the list");
    names.iter().try_for_each(|name| writeln!(list, "{name}")).expect("write the list");
    ExitCode::from(status)
}

fn trace(binary: &str, args: &[String]) -> io::Result<(BTreeSet<String>, u8)> {
    let (main, mut names) = (start(binary, args)?, BTreeSet::new());
    let functions = plant(binary, main)?;
    request(libc::PTRACE_CONT, main, 0, 0);
    loop {
        let every_thread = WaitOptions::from_bits_retain(libc::__WALL as u32);
        let Some((thread, status)) = wait(every_thread)? else { continue };
        let (thread, event) = (thread.as_raw_pid(), status.as_raw() >> 16);
        let (next, signal) = match status.stopping_signal() {
            None if thread == main => return Ok((names, status.exit_status().unwrap_or(1) as u8)),
            None => continue,
            // A fork has the breakpoints too, until it becomes another program.
            Some(_) if event == libc::PTRACE_EVENT_EXEC => (libc::PTRACE_DETACH, 0),
            Some(libc::SIGTRAP) if event == 0 => {
                let address = request(libc::PTRACE_PEEKUSER, thread, INSTRUCTION_POINTER, 0) - 1;
                if let Some(function) = functions.get(&(address as u64)) {
                    memory(thread)?.write_all_at(&function.first_byte, address as u64)?;
                    request(libc::PTRACE_POKEUSER, thread, INSTRUCTION_POINTER, address);
                    names.extend(function.names.iter().cloned());
                }
                (libc::PTRACE_CONT, 0)
            }
            // These announce a new thread or fork.
            Some(libc::SIGTRAP | libc::SIGSTOP) => (libc::PTRACE_CONT, 0),
            Some(signal) => (libc::PTRACE_CONT, signal),
        };
        request(next, thread, 0, signal.into());
    }
}

/// Returns with the program loaded and stopped.
#[expect(unsafe_code, reason = "a process can ask to be traced only between fork and exec")]
fn start(binary: &str, args: &[String]) -> io::Result<pid_t> {
    let mut command = Command::new(binary);
    let ask = || if request(libc::PTRACE_TRACEME, 0, 0, 0) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    // SAFETY: this is a plain system call, which takes no lock and allocates nothing.
    let process = unsafe { command.args(args).pre_exec(ask) }.spawn()?.id() as pid_t;
    wait(WaitOptions::empty())?;
    let options =
        libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_EXITKILL;
    request(libc::PTRACE_SETOPTIONS, process, 0, options.into());
    Ok(process)
}

/// Returns the functions by their address in the process.
fn plant(binary: &str, process: pid_t) -> io::Result<HashMap<u64, Function>> {
    let hex = |digits: &str| u64::from_str_radix(digits, 16).map_err(io::Error::other);
    let base = hex(fs::read_to_string(format!("/proc/{process}/maps"))?.split('-').next().unwrap_or_default())?;
    let symbols = Command::new("nm").args(["--defined-only", "--format=sysv", binary]).output()?.stdout;
    let mut functions = HashMap::<_, Function>::new();
    for line in String::from_utf8_lossy(&symbols).lines() {
        if let [name, offset, _, "FUNC", ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
            functions.entry(base + hex(offset)?).or_default().names.push(name.into());
        }
    }
    let memory = memory(process)?;
    for (address, function) in &mut functions {
        memory.read_exact_at(&mut function.first_byte, *address)?;
        memory.write_all_at(&[BREAKPOINT], *address)?;
    }
    Ok(functions)
}

fn memory(thread: pid_t) -> io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{thread}/mem"))
}

/// A failure means that the thread has ended, which the next wait tells.
#[expect(unsafe_code, reason = "rustix has no ptrace")]
fn request(what: c_uint, thread: pid_t, address: usize, data: c_long) -> c_long {
    // SAFETY: none of the requests made here takes a pointer into this process.
    unsafe { libc::ptrace(what, thread, address, data) }
}
