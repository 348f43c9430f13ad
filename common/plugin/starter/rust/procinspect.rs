//! Safe bindings for ABI 1 of procinspect-plugin.h, which describes each field and function.
//!
//! SPDX-License-Identifier: MIT
#![allow(dead_code)]

use std::borrow::Cow;
use std::ffi::{c_void, CStr, CString};
use std::os::raw::{c_char, c_int};

type Text = *const c_char;

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fail = -1,
    Continue,
    Drop,
    Stop,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Count,
    Real,
    Bytes,
    Address,
    Seconds,
    Time,
    Location,
    Stack,
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Column(c_int);

/// What a plug-in implements. All but `begin` is optional.
pub trait Plugin: Sized {
    fn begin(host: &Host, arguments: Vec<String>) -> Result<Self, String>;
    fn header(&mut self, _: &Host, _: &Header) -> Verdict {
        Verdict::Continue
    }
    fn event(&mut self, _: &Host, _: &Event) -> Verdict {
        Verdict::Continue
    }
    fn record(&mut self, _: &Host, _: &Record) -> Verdict {
        Verdict::Continue
    }
    fn sample(&mut self, _: &Host, _: &Sample) -> Verdict {
        Verdict::Continue
    }
    fn end(self, _: &Host) -> Verdict {
        Verdict::Continue
    }
}

// Only the host makes the structures below, so their private pointers are as the header promises.

unsafe fn text<'a>(pointer: Text) -> Option<Cow<'a, str>> {
    (!pointer.is_null()).then(|| CStr::from_ptr(pointer).to_string_lossy())
}

unsafe fn array<'a, T>(pointer: *const T, length: u32) -> &'a [T] {
    match length {
        0 => &[],
        _ => std::slice::from_raw_parts(pointer, length as usize),
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

macro_rules! text_getters {
    ($($name:ident)*) => {
        $(pub fn $name(&self) -> Option<Cow<'_, str>> {
            unsafe { text(self.$name) }
        })*
    };
}

#[repr(C)]
pub struct Header {
    size: u32,
    pub cpus: u32,
    host: Text,
    kernel: Text,
    arch: Text,
    cpu: Text,
    cpuid: Text,
    perf_version: Text,
    pub event_count: u32,
    pub has_wall_clock: u32,
}

impl Header {
    text_getters!(host kernel arch cpu cpuid perf_version);
}

#[repr(C)]
pub struct Event {
    size: u32,
    pub index: u32,
    name: Text,
    pmu: Text,
    pub config: u64,
    pub sample_type: u64,
    pub kind: u32,
    attr_size: u32,
    attr: *const u8,
}

impl Event {
    text_getters!(pmu);

    pub fn name(&self) -> Cow<'_, str> {
        unsafe { text(self.name) }.unwrap_or_default()
    }

    pub fn attr(&self) -> &[u8] {
        unsafe { array(self.attr, self.attr_size) }
    }
}

#[repr(C)]
pub struct Record {
    size: u32,
    pub kind: u32,
    pub misc: u32,
    length: u32,
    bytes: *const u8,
    event: *const Event,
    pub mono: u64,
    pub pid: i32,
    pub tid: i32,
}

impl Record {
    pub fn bytes(&self) -> &[u8] {
        unsafe { array(self.bytes, self.length) }
    }

    pub fn event(&self) -> Option<&Event> {
        unsafe { self.event.as_ref() }
    }
}

#[repr(C)]
pub struct Branch {
    pub from: u64,
    pub to: u64,
    pub flags: u64,
}

#[repr(C)]
pub struct Sample {
    size: u32,
    pub misc: u32,
    event: *const Event,
    comm: Text,
    pub time: i64,
    pub mono: u64,
    pub ip: u64,
    pub period: u64,
    pub addr: u64,
    pub phys: u64,
    pub weight: u64,
    pub data_source: u64,
    pub pid: i32,
    pub tid: i32,
    pub cpu: u32,
    chain_length: u32,
    branch_count: u32,
    raw_size: u32,
    chain: *const u64,
    branches: *const Branch,
    raw: *const u8,
}

impl Sample {
    text_getters!(comm);

    pub fn event(&self) -> &Event {
        unsafe { &*self.event }
    }

    pub fn chain(&self) -> &[u64] {
        unsafe { array(self.chain, self.chain_length) }
    }

    pub fn branches(&self) -> &[Branch] {
        unsafe { array(self.branches, self.branch_count) }
    }

    pub fn raw(&self) -> &[u8] {
        unsafe { array(self.raw, self.raw_size) }
    }
}

#[repr(C)]
pub struct Host {
    size: u32,
    abi: u32,
    error: unsafe extern "C" fn(&Host, Text),
    column: unsafe extern "C" fn(&Host, Text, Type) -> Column,
    show_samples: extern "C" fn(&Host),
    set_text: unsafe extern "C" fn(&Host, Column, Text),
    set_int: extern "C" fn(&Host, Column, i64),
    set_uint: extern "C" fn(&Host, Column, u64),
    set_real: extern "C" fn(&Host, Column, f64),
    emit: extern "C" fn(&Host),
    location: extern "C" fn(&Host) -> Text,
    stack: extern "C" fn(&Host, c_int) -> Text,
    field: unsafe extern "C" fn(&Host, Text) -> Text,
    user_register: extern "C" fn(&Host, u32, &mut u64) -> c_int,
    symbol: unsafe extern "C" fn(&Host, Text) -> Text,
    source: unsafe extern "C" fn(&Host, Text, &mut u32) -> Text,
    /// The host must be called on its own thread.
    not_sync: std::marker::PhantomData<*const ()>,
}

/// The host reuses its texts, so each is copied.
fn answer(pointer: Text) -> Option<String> {
    unsafe { text(pointer) }.map(Cow::into_owned)
}

fn with_location(location: Option<&str>, ask: impl FnOnce(Text) -> Text) -> Option<String> {
    answer(match location {
        Some(location) => ask(c_string(location).as_ptr()),
        None => ask(std::ptr::null()),
    })
}

impl Host {
    pub fn error(&self, message: &str) {
        unsafe { (self.error)(self, c_string(message).as_ptr()) }
    }

    pub fn column(&self, name: &str, kind: Type) -> Column {
        unsafe { (self.column)(self, c_string(name).as_ptr(), kind) }
    }

    pub fn show_samples(&self) {
        (self.show_samples)(self)
    }

    pub fn set_text(&self, column: Column, text: &str) {
        unsafe { (self.set_text)(self, column, c_string(text).as_ptr()) }
    }

    pub fn set_int(&self, column: Column, value: i64) {
        (self.set_int)(self, column, value)
    }

    pub fn set_uint(&self, column: Column, value: u64) {
        (self.set_uint)(self, column, value)
    }

    pub fn set_real(&self, column: Column, value: f64) {
        (self.set_real)(self, column, value)
    }

    pub fn emit(&self) {
        (self.emit)(self)
    }

    pub fn location(&self) -> Option<String> {
        answer((self.location)(self))
    }

    pub fn stack(&self, is_named: bool) -> Option<String> {
        answer((self.stack)(self, is_named.into()))
    }

    pub fn field(&self, name: &str) -> Option<String> {
        answer(unsafe { (self.field)(self, c_string(name).as_ptr()) })
    }

    pub fn user_register(&self, number: u32) -> Option<u64> {
        let mut value = 0;
        ((self.user_register)(self, number, &mut value) != 0).then(|| value)
    }

    /// Of a location, or with `None` of the sample.
    pub fn symbol(&self, location: Option<&str>) -> Option<String> {
        with_location(location, |text| unsafe { (self.symbol)(self, text) })
    }

    /// The file and the line.
    pub fn source(&self, location: Option<&str>) -> Option<(String, u32)> {
        let mut line = 0;
        let file = with_location(location, |text| unsafe {
            (self.source)(self, text, &mut line)
        });
        Some((file?, line))
    }
}

type State = *mut c_void;

/// What a plug-in exports as `procinspect_plugin`.
#[repr(C)]
pub struct Callbacks {
    size: u32,
    abi: u32,
    begin: unsafe extern "C" fn(&Host, *mut State, c_int, *const Text) -> Verdict,
    header: unsafe extern "C" fn(&Host, State, &Header) -> Verdict,
    event: unsafe extern "C" fn(&Host, State, &Event) -> Verdict,
    record: unsafe extern "C" fn(&Host, State, &Record) -> Verdict,
    sample: unsafe extern "C" fn(&Host, State, &Sample) -> Verdict,
    end: unsafe extern "C" fn(&Host, State) -> Verdict,
}

impl Callbacks {
    pub const fn of<P: Plugin>() -> Self {
        Self {
            size: std::mem::size_of::<Self>() as u32,
            abi: 1,
            begin: begin::<P>,
            header: header::<P>,
            event: event::<P>,
            record: record::<P>,
            sample: sample::<P>,
            end: end::<P>,
        }
    }
}

unsafe extern "C" fn begin<P: Plugin>(
    host: &Host,
    state: *mut State,
    argc: c_int,
    argv: *const Text,
) -> Verdict {
    let arguments = array(argv, argc as u32).iter();
    match P::begin(host, arguments.filter_map(|&each| answer(each)).collect()) {
        Ok(plugin) => {
            *state = Box::into_raw(Box::new(plugin)).cast();
            Verdict::Continue
        }
        Err(message) => {
            host.error(&message);
            Verdict::Fail
        }
    }
}

macro_rules! forward {
    ($($name:ident: $item:ty),*) => {
        $(unsafe extern "C" fn $name<P: Plugin>(host: &Host, state: State, item: &$item) -> Verdict {
            (*state.cast::<P>()).$name(host, item)
        })*
    };
}

forward!(header: Header, event: Event, record: Record, sample: Sample);

unsafe extern "C" fn end<P: Plugin>(host: &Host, state: State) -> Verdict {
    Box::from_raw(state.cast::<P>()).end(host)
}
