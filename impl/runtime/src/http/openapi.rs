//! `/openapi.json`, made from the table of routes and the types of their handlers.

use std::collections::BTreeMap;

use axum::http::Method;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::answer::Answer;
use super::body::Content;
use super::gate::PROBES;
use super::portable_schema::portable;
use super::problem::{self, Code};
use super::route::Route;
use crate::config::Right;

pub(super) struct Description {
    requests: SchemaGenerator,
    answers: SchemaGenerator,
    paths: BTreeMap<&'static str, Map<String, Value>>,
}

impl Description {
    pub(super) fn new() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            requests: settings.clone().for_deserialize().into_generator(),
            answers: settings.for_serialize().into_generator(),
            paths: BTreeMap::new(),
        }
    }

    pub(super) fn add<P: JsonSchema, Q: JsonSchema, B: Content, A: Answer>(
        &mut self,
        right: Option<Right>,
        route: &Route,
    ) {
        let mut parameters = self.parameters::<P>("path");
        parameters.extend(self.parameters::<Q>("query"));
        let is_conditional = route.problems.contains(&Code::PreconditionFailed);
        if is_conditional {
            parameters.extend(precondition_headers(&route.method));
        }
        let body = B::schema(&mut self.requests).map(portable);

        let mut success = json!({A::MEDIA_TYPE: {"schema": portable(A::schema(&mut self.answers))}});
        if let Some(media_type) = A::ON_REQUEST {
            success[media_type] = json!({"schema": {"type": "string"}});
        }
        let mut responses = json!({"200": {"description": "Done.", "content": success}});
        if let Some((status, meaning)) = route.other_success {
            responses[status.as_str()] = json!({"description": meaning, "content": success});
        }
        if is_conditional && route.method == Method::GET {
            responses["304"] = json!({"description": "The record is at a version that `If-None-Match` names."});
        }
        let document = self.answers.subschema_for::<problem::Document<'_>>();
        for codes in problems(right, route).chunk_by(|one, other| one.status() == other.status()) {
            let lines: Vec<String> =
                codes.iter().map(|code| format!("- `{}`: {}", code.name(), code.meaning())).collect();
            let names: Vec<&str> = codes.iter().map(|code| code.name()).collect();
            let schema = json!({"allOf": [document, {"properties": {"code": {"enum": names}}}]});
            responses[codes[0].status().as_str()] =
                json!({"description": lines.join("\n"), "content": {problem::MEDIA_TYPE: {"schema": schema}}});
        }

        let mut operation = json!({
            "operationId": route.id,
            "summary": route.summary,
            "tags": [route.path.strip_prefix("/v1/").and_then(|path| path.split('/').next()).unwrap_or("process")],
            "parameters": parameters,
            "responses": responses,
        });
        if let Some(schema) = body {
            operation["requestBody"] =
                json!({"required": B::REQUIRED, "content": {"application/json": {"schema": schema}}});
        }
        if PROBES.contains(&route.path) {
            operation["security"] = json!([]);
        } else if let Some(right) = right {
            let rights = [right].into_iter().chain(route.also_for);
            operation["security"] = rights.map(|right| json!({"bearer": [right.to_string()]})).collect();
        }
        self.paths.entry(route.path).or_default().insert(route.method.as_str().to_lowercase(), operation);
    }

    /// One parameter for each field of `T`.
    fn parameters<T: JsonSchema>(&mut self, place: &str) -> Vec<Value> {
        let schema = portable(T::json_schema(&mut self.requests));
        let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let parameter = |(name, field): (&String, &Value)| {
            // An `Option` is a parameter left out, never a null.
            let mut schema = field.pointer("/anyOf/0").unwrap_or(field).clone();
            if let Some(kind) = schema.pointer("/type/0").cloned() {
                schema["type"] = kind;
            }
            let description = field.get("description").and_then(Value::as_str).unwrap_or_default();
            json!({"name": name, "in": place, "required": place == "path", "description": description, "schema": schema})
        };
        fields.map(parameter).collect()
    }

    pub(super) fn document(&self) -> Value {
        let definitions = self.answers.definitions().iter().chain(self.requests.definitions());
        let schemas: BTreeMap<&String, Schema> = definitions
            .map(|(name, schema)| (name, portable(schema.clone().try_into().expect("a definition is a schema"))))
            .collect();
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Lockstep",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "A process answers for the services that it runs. Ignore members that you do not know.",
            },
            "security": [{"bearer": []}],
            "paths": self.paths,
            "components": {
                "schemas": schemas,
                "securitySchemes": {
                    "bearer": {"type": "http", "scheme": "bearer", "description": "Needed if the configuration has a token. Each operation names its scope."},
                },
            },
        })
    }
}

/// Every problem that a route can have, in the order of their statuses.
fn problems(right: Option<Right>, route: &Route) -> Vec<Code> {
    use Code::*;
    let is_probe = PROBES.contains(&route.path);
    let groups: [(bool, &[Code]); 8] = [
        (true, &[BadQuery, BadBody, SlowClient, TooLarge, UnsupportedEncoding]),
        (true, route.problems),
        (!is_probe, &[Unauthorized, CrossOrigin, UnknownHost, Overloaded]),
        (right.is_some(), &[Forbidden]),
        (route.method == Method::PUT, &[BadHeader]),
        (route.method != Method::GET, &[ReadOnly]),
        (route.path.contains('{'), &[BadPath, NoRoute]),
        (route.path.starts_with("/v1/"), &[NotHere, StoreUnavailable, GoneBack, Stopping]),
    ];
    let possible = |code: &Code| groups.iter().any(|(applies, codes)| *applies && codes.contains(code));
    Code::ALL.iter().copied().filter(possible).collect()
}

fn precondition_headers(method: &Method) -> [Value; 2] {
    const VERSIONS: &str = r#"^(\*|"[0-9]+"(, "[0-9]+")*)$"#;
    let header = |name, description, pattern| json!({"name": name, "in": "header", "description": description, "schema": {"type": "string", "pattern": pattern}});
    let if_none_match = match *method {
        Method::GET => header("If-None-Match", "Answer 304 at any of these versions.", VERSIONS),
        _ => header("If-None-Match", "Only if the record does not exist.", r"^\*$"),
    };
    [header("If-Match", "Only at one of these versions, or with `*` at any.", VERSIONS), if_none_match]
}
