//! A plug-in for pi-script(1) that counts the samples in each function.
//!
//!     make
//!     pi-script plugin.so perf.data -s -count -n 10
//!     pi-script plugin.so perf.data --arg page-faults    # only that event

mod procinspect;

use procinspect::{Column, Event, Host, Plugin, Sample, Type, Verdict};
use std::collections::HashMap;

#[derive(Default)]
struct Totals {
    count: u64,
    period: u64,
}

struct Functions {
    only_event: Option<String>,
    totals: HashMap<String, Totals>,
    sym: Column,
    count: Column,
    period: Column,
}

impl Plugin for Functions {
    fn begin(host: &Host, mut arguments: Vec<String>) -> Result<Self, String> {
        if arguments.len() > 1 {
            return Err("expected at most one --arg, the name of an event".into());
        }
        Ok(Self {
            only_event: arguments.pop(),
            totals: HashMap::new(),
            sym: host.column("sym", Type::Text),
            count: host.column("count", Type::Count),
            period: host.column("period", Type::Count),
        })
    }

    fn event(&mut self, _: &Host, event: &Event) -> Verdict {
        match &self.only_event {
            Some(name) if *name != event.name() => Verdict::Drop,
            _ => Verdict::Continue,
        }
    }

    fn sample(&mut self, host: &Host, sample: &Sample) -> Verdict {
        let name = host.symbol(None).unwrap_or_default();
        let totals = self.totals.entry(name).or_default();
        totals.count += 1;
        totals.period += sample.period;
        Verdict::Continue
    }

    fn end(self, host: &Host) -> Verdict {
        for (name, totals) in &self.totals {
            host.set_text(self.sym, name);
            host.set_uint(self.count, totals.count);
            host.set_uint(self.period, totals.period);
            host.emit();
        }
        Verdict::Continue
    }
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static procinspect_plugin: procinspect::Callbacks = procinspect::Callbacks::of::<Functions>();
