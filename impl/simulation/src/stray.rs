//! An instance that someone has started on an empty database. Nothing that it does may reach the deployment's stores.

use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Content;
use inlockstep_protocol::replication::owner::Condition;
use inlockstep_protocol::reservation::{Line, Terms};
use tokio::time::sleep;

use crate::plan::{UNITS, parse};
use crate::world::World;

const STARTS_WITHIN: Duration = Duration::from_millis(1200);

pub(crate) async fn run(world: &World, service: Name, lasts: Duration) {
    world.chronicle.fault("stray");
    world.chronicle.tell(format_args!("{service} is replaced for {lasts:.0?} by an instance on an empty database"));
    // It would refuse to start beside the others, which meet it when they are back.
    let down_for = Duration::from_millis(world.dice.roll(|rng| rng.u64(..lasts.as_millis() as u64)));
    world.machines_of(&service).filter_map(|machine| machine.process()).for_each(|process| process.end(down_for));
    let machine = world.new_machine(format!("{service}#stray"), vec![service.clone()]);
    let process = machine.boot();
    process.serve(world.layout.config(&world.folder.join("stray")));
    sleep(STARTS_WITHIN).await;

    let settings = world.config.services[&service].clone();
    let built_in = settings.coordinates.iter().filter(|name| !world.config.services[*name].external);
    let lines: Vec<_> = built_in.map(|name| Line::new(name.clone(), parse(UNITS), 1)).collect();
    let work = machine.call(async move |node| {
        for collection in &settings.owns {
            node.write(collection, &parse("k0"), Content::Value(parse(r#""stray""#)), Condition::Any).await?;
        }
        if settings.participant {
            node.add_units(&service, &parse(UNITS), vec![parse("stray")]).await?;
        }
        if !lines.is_empty() {
            node.place(&parse("o0"), Terms { lines, ..Terms::default() }, Duration::ZERO).await?;
        }
        Ok(())
    });
    work.await.ok();
    sleep(lasts - STARTS_WITHIN).await;
    process.end(Duration::ZERO);
    world.chronicle.tell("the instance on the empty database is gone");
}
