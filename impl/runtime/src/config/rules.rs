//! What must hold across the keys and services of a configuration.

use inlockstep_input::{Error, Toml, unknown};
use inlockstep_protocol::Name;
use itertools::Itertools;

use super::nats::Servers;
use super::{
    Capture, Columns, Config, Follow, Identifier, Mirror, ORDER_CALLS, Secret, Service, StoreAddress, TableName,
    endpoint, secret,
};

pub(super) fn check(config: &Config, toml: &Toml) -> Result<(), Error> {
    check_nats(config, toml)?;
    if config.services.is_empty() {
        return Err(toml.error_at(&[], "there is no [services.NAME]; `lockstep init` writes an example"));
    }
    for (name, service) in &config.services {
        let rules = ServiceRules { config, toml, name, service };
        rules.roles()?;
        rules.store()?;
        rules.former_names()?;
        rules.replication()?;
        rules.captures()?;
        rules.mirrors()?;
        rules.pools()?;
        rules.reservation()?;
        rules.external()?;
    }
    Ok(())
}

fn check_nats(config: &Config, toml: &Toml) -> Result<(), Error> {
    if let Some(urls) = config.nats.url.in_place() {
        Servers::parse(urls).map_err(|cause| toml.error_at(&["nats", "url"], cause))?;
    }
    for (key, path) in [("credentials", &config.nats.credentials), ("key", &config.nats.key)] {
        // Errors name a path, and this one would be the secret itself.
        if path.as_ref().is_some_and(|path| path.to_string_lossy().contains("-----")) {
            return Err(toml.error_at(&["nats", key], "give the path of a file, and not its content"));
        }
    }
    match (&config.nats.cert, &config.nats.key) {
        (Some(_), None) => Err(toml.error_at(&["nats", "cert"], "a certificate needs its `key`")),
        (None, Some(_)) => Err(toml.error_at(&["nats", "key"], "a key needs its `cert`")),
        (Some(_), Some(_)) | (None, None) => Ok(()),
    }
}

struct ServiceRules<'a> {
    config: &'a Config,
    toml: &'a Toml,
    name: &'a Name,
    service: &'a Service,
}

impl ServiceRules<'_> {
    fn refuse<T>(&self, path: &[&str], cause: impl std::fmt::Display) -> Result<T, Error> {
        Err(self.toml.error_at(&[&["services", self.name.as_str()], path].concat(), cause))
    }

    fn others(&self) -> impl Iterator<Item = (&Name, &Service)> {
        self.config.services.iter().filter(|(name, _)| *name != self.name)
    }

    /// Asks `fault` about each name of the list at `key`.
    fn each(&self, key: &str, names: &[Name], fault: impl Fn(&Name) -> Option<String>) -> Result<(), Error> {
        for (index, name) in names.iter().enumerate() {
            let repeated = names[..index].contains(name).then(|| format!("`{name}` is listed twice"));
            if let Some(cause) = repeated.or_else(|| fault(name)) {
                return self.refuse(&[key, &index.to_string()], cause);
            }
        }
        Ok(())
    }

    fn roles(&self) -> Result<(), Error> {
        let service = self.service;
        let roles = [
            ("owns", !service.owns.is_empty()),
            ("replicates", !service.replicates.is_empty()),
            ("follows", !service.follows.is_empty()),
            ("coordinates", !service.coordinates.is_empty()),
        ];
        let role = roles.into_iter().find_map(|(key, is_set)| is_set.then_some(key));
        let of_a_store = service.store.as_ref().map(|_| "store").or(service.retain.map(|_| "retain"));
        match (service.external, role.or(of_a_store).or(service.postgres_key())) {
            (true, Some(key)) => self.refuse(&[key], "an external service is only a participant, with its own storage"),
            (false, _) if role.is_none() && !service.participant => self
                .refuse(&[], "it has no role: give it `owns`, `replicates`, `follows`, `coordinates` or `participant`"),
            (false, _) if service.store.is_none() => self.refuse(&[], "missing key `store`"),
            _ => Ok(()),
        }
    }

    fn former_names(&self) -> Result<(), Error> {
        self.each("formerly", &self.service.formerly, |name| {
            if self.service.external {
                return Some("an external service answers to whichever names its own program listens for".to_owned());
            }
            let is_taken = self.config.services.contains_key(name);
            let is_taken = is_taken || self.others().any(|(_, other)| other.formerly.contains(name));
            is_taken.then(|| format!("`{name}` is or was the name of a service here already"))
        })
    }

    fn store(&self) -> Result<(), Error> {
        let parse = |service: &Service| {
            service.store.as_ref()?.in_place().map(|url| StoreAddress::of(service, url, &self.config.folder))
        };
        let address = parse(self.service).transpose().or_else(|cause| self.refuse(&["store"], cause))?;
        let is_shared = |other: &Service| match (&address, parse(other)) {
            (Some(address), Some(Ok(other))) => address.is_same(&other),
            // One variable can hold another URL in each process, so only the store itself can tell.
            _ => false,
        };
        match self.others().find(|(_, other)| is_shared(other)) {
            Some((other, _)) => {
                self.refuse(&["store"], format!("`{other}` has this store too; each service needs its own"))
            }
            None => Ok(()),
        }
    }

    fn replication(&self) -> Result<(), Error> {
        let owned = || self.config.services.values().flat_map(|service| &service.owns).map(Name::as_str);
        self.each("owns", &self.service.owns, |collection| {
            let (other, _) = self.others().find(|(_, other)| other.owns.contains(collection))?;
            Some(format!("`{other}` owns `{collection}` too; a collection has one owner"))
        })?;
        self.each("replicates", &self.service.replicates, |collection| match self.config.owner_of(collection) {
            None => Some(format!("no service owns it: {}", unknown("collection", collection.as_str(), owned()))),
            Some(owner) if owner == self.name => Some(format!("it owns `{collection}`, so it needs no replica of it")),
            Some(_) => None,
        })?;
        for (index, follow) in self.service.follows.iter().enumerate() {
            if let Some((key, cause)) = self.follow_fault(follow, &self.service.follows[..index]) {
                return self.refuse(&["follows", &index.to_string(), key], cause);
            }
        }
        Ok(())
    }

    fn follow_fault(&self, follow: &Follow, earlier: &[Follow]) -> Option<(&'static str, String)> {
        let Follow { collection, stream, subjects, .. } = follow;
        let breaks_stream = |character: char| !character.is_ascii_graphic() || ".*>/\\".contains(character);
        if let Some(owner) = self.config.owner_of(collection) {
            Some(("collection", format!("`{owner}` owns `{collection}`; list it in `replicates`, or use another name")))
        } else if earlier.iter().any(|other| other.collection == *collection) {
            Some(("collection", format!("`{collection}` is followed twice; list all of its subjects in one place")))
        } else if !(1..=255).contains(&stream.len()) || stream.contains(breaks_stream) {
            Some(("stream", "a stream's name is 1 to 255 ASCII characters other than space and . * > / \\".to_owned()))
        } else if subjects.is_empty() {
            Some(("subjects", "list at least one subject, or \">\" for the whole stream".to_owned()))
        } else if let Some(subject) = subjects.iter().find(|subject| !is_subject(subject)) {
            Some(("subjects", format!("{subject:?} is not a NATS subject")))
        } else {
            follow.fault().map(|(setting, cause)| (setting, cause.to_owned()))
        }
    }

    fn captures(&self) -> Result<(), Error> {
        for (index, Capture { collection, key, columns, condition, .. }) in self.service.captures.iter().enumerate() {
            let refuse = |key, cause: &str| self.refuse(&["captures", &index.to_string(), key], cause);
            if !self.service.owns.contains(collection) {
                return refuse("collection", &format!("list `{collection}` in this service's `owns`"));
            } else if self.service.captures[..index].iter().any(|other| other.collection == *collection) {
                return refuse("collection", &format!("`{collection}` is captured twice; a collection has one table"));
            } else if condition.as_ref().is_some_and(|sql| sql.trim().is_empty()) {
                return refuse("where", "give a condition in SQL, or leave this out for every row");
            }
            let listed = if let Columns::Listed(listed) = columns { Some(listed) } else { None };
            for (name, list) in [("key", key.as_ref().map(|key| &key.0)), ("columns", listed)] {
                if list.is_some_and(Vec::is_empty) {
                    return refuse(name, "list at least one column, or leave this out");
                } else if let Some(column) = list.into_iter().flatten().map(Identifier::as_str).duplicates().next() {
                    return refuse(name, &format!("`{column}` is listed twice"));
                }
            }
        }
        Ok(())
    }

    fn mirrors(&self) -> Result<(), Error> {
        // SQLite takes names that differ only in case for the same.
        let place = |table: &TableName| {
            (table.schema.clone().or(self.service.schema.clone()), table.name.as_str().to_ascii_lowercase())
        };
        for (index, Mirror { collection, orders, table, columns }) in self.service.mirrors.iter().enumerate() {
            let refuse = |key, cause: String| self.refuse(&["mirrors", &index.to_string(), key], cause);
            if collection.is_some() == *orders {
                return refuse("collection", "give either `collection` or `orders = true`".to_owned());
            } else if *orders && self.service.coordinates.is_empty() {
                return refuse("orders", "only the service that `coordinates` has orders".to_owned());
            } else if let Some(collection) = collection.as_ref().filter(|it| !self.service.replicas().contains(it)) {
                return refuse("collection", format!("this service neither replicates nor follows `{collection}`"));
            } else if self.service.mirrors[..index].iter().any(|other| place(&other.table) == place(table)) {
                return refuse("table", format!("`{table}` is another mirror's table"));
            }
            let names = columns.keys().map(|name| name.as_str().to_ascii_lowercase());
            if let Some(name) = names.chain(["key", "version", "value"].map(String::from)).duplicates().next() {
                return refuse("columns", format!("the mirror has a column `{name}` already"));
            }
        }
        Ok(())
    }

    fn pools(&self) -> Result<(), Error> {
        let pools = &self.service.pools;
        if !pools.is_empty() && !self.service.participant {
            return self.refuse(&["pools"], "only a participant has pools; give it `participant = true`");
        }
        let fault = pools.iter().enumerate().find_map(|(index, pool)| Some((index, pool.fault(&pools[..index])?)));
        fault.map_or(Ok(()), |(index, (key, cause))| self.refuse(&["pools", &index.to_string(), key], cause))
    }

    fn external(&self) -> Result<(), Error> {
        let service = self.service;
        let first_set = |keys: &[(&'static str, bool)]| keys.iter().find_map(|(key, is_set)| is_set.then_some(*key));
        if !service.external
            && let Some(key) =
                first_set(&[("returns", service.returns), ("amounts", service.amounts), ("changes", service.changes)])
        {
            return self.refuse(
                &[key],
                "this is for a service that is `external` or has a `url`; a built-in participant needs none",
            );
        }
        let of_url = [
            ("token", service.token.is_some()),
            ("ca", service.ca.is_some()),
            ("timeout", service.timeout.is_some()),
            ("max_concurrent", service.max_concurrent.is_some()),
        ];
        let Some(url) = &service.url else {
            return first_set(&of_url)
                .map_or(Ok(()), |key| self.refuse(&[key], "this is for a service that has a `url`"));
        };
        let url = endpoint::parse_url(url).or_else(|cause| self.refuse(&["url"], cause))?;
        if service.ca.is_some() && !endpoint::is_https(&url) {
            return self.refuse(&["ca"], "the `url` is not https://, so no certificate would be checked");
        }
        let token =
            service.token.as_ref().and_then(Secret::in_place).map(|token| secret::bearer_token(token.to_owned()));
        token.transpose().map(drop).or_else(|cause| self.refuse(&["token"], cause))
    }

    fn reservation(&self) -> Result<(), Error> {
        if !self.service.coordinates.is_empty()
            && let Some((other, _)) = self.others().find(|(_, other)| !other.coordinates.is_empty())
        {
            return self
                .refuse(&["coordinates"], format!("`{other}` coordinates too; a namespace has one coordinator"));
        }
        let mut collections = self.service.owns.iter().chain(self.service.replicas());
        if self.service.takes_order_calls() && collections.any(|name| name.as_str() == ORDER_CALLS) {
            return self.refuse(
                &[],
                format!("`{ORDER_CALLS}` names its orders from SQL, so no collection can have that name"),
            );
        }
        let services = &self.config.services;
        self.each("coordinates", &self.service.coordinates, |name| match services.get(name) {
            None => Some(unknown("service", name.as_str(), services.keys().map(Name::as_str))),
            Some(service) if service.participant || service.external => None,
            Some(_) => Some(format!("`{name}` is no participant; give it `participant = true`")),
        })
    }
}

fn is_subject(subject: &str) -> bool {
    let is_token = |token: &str| !token.is_empty() && !token.contains(|c: char| c.is_whitespace() || c.is_control());
    subject.split('.').all(is_token) && !subject.split('.').rev().skip(1).any(|token| token == ">")
}
