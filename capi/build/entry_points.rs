//! The header's prototypes, as uses of `export!` in `src/entry_points.rs`.

use std::collections::BTreeSet;

use regex_lite::Regex;

use crate::rust_type;

struct Parameter<'a> {
    name: &'a str,
    c_type: &'a str,
    /// How many pointers and arrays lead to `c_type`.
    indirections: usize,
}

impl<'a> Parameter<'a> {
    /// `None` for `void` and `...`.
    fn parse(text: &'a str) -> Option<Self> {
        let (c_type, declarator) = text.trim().trim_start_matches("const ").split_once(' ')?;
        let name = declarator.trim_start_matches('*').split('[').next()?;
        Some(Self { name, c_type, indirections: declarator.matches(['*', '[']).count() })
    }

    fn declaration(&self) -> String {
        let is_value = self.indirections == 0;
        let passed = if is_value { rust_type(self.c_type) } else { "*mut c_void".into() };
        format!("r#{}: {passed}", self.name)
    }

    /// What the function in `calls` gets: a pointer is wrapped, so that using it checks it.
    fn argument(&self) -> String {
        let wrapper = match (self.c_type, self.indirections) {
            (_, 0) => return format!("r#{}", self.name),
            ("void", 1) => "Buffer".into(),
            ("MPI_Status", 1) => "Pointer::<Status>".into(),
            (c_type, 1) => format!("Out::<{}>", rust_type(c_type)),
            _ => "Out::<*mut c_void>".into(),
        };
        format!("checked!({wrapper}, r#{0}, \"{0}\")", self.name)
    }
}

/// Each prototype leads to the `pub fn` in `calls` that has its name, or else to "unsupported".
pub fn translate(prototypes: &str, calls: &str) -> String {
    let prototype = Regex::new(r"(\w+) WEIR_NAME\(MPI_(\w+)\)\(([^;]*)\);").unwrap();
    let definition = Regex::new(r"(?m)^pub (?:fn|use .* as) (\w+)").unwrap();
    let written: BTreeSet<_> =
        definition.captures_iter(calls).map(|found| found.extract::<1>().1[0]).collect();

    let export = |(_, [returned, name, parameters]): (&str, [&str; 3])| {
        let parameters: Vec<_> = parameters.split(',').filter_map(Parameter::parse).collect();
        let list = |item: fn(&Parameter) -> String| {
            parameters.iter().map(item).collect::<Vec<_>>().join(", ")
        };
        // The forms with large counts share the plain form's definition.
        let function = name.trim_end_matches("_c").trim_end_matches("_x").to_lowercase();
        let call = format!("calls::{function}({})", list(|parameter| parameter.argument()));
        let raised_on = parameters
            .iter()
            .find(|parameter| (parameter.c_type, parameter.indirections) == ("MPI_Comm", 0))
            .map_or("MPI_COMM_SELF".into(), |comm| comm.argument());
        let name = format!("\"MPI_{name}\"");
        let body = match (written.contains(function.as_str()), returned) {
            (true, "int") => format!("guarded({name}, {raised_on}, move || {call})"),
            (true, _) => call,
            (false, "int") => format!("unwritten({name}, {raised_on})"),
            (false, _) => format!("{{ unwritten({name}, {raised_on}); Default::default() }}"),
        };
        format!(
            "export!({name} ({}) -> {} = {body});\n",
            list(|parameter| parameter.declaration()),
            rust_type(returned),
        )
    };
    prototype.captures_iter(prototypes).map(|found| export(found.extract())).collect()
}
