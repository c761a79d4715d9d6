use crate::{Error, NatsServer, Port};

/// Three private NATS servers that form one JetStream cluster.
#[derive(Debug)]
pub struct NatsCluster {
    nodes: Vec<NatsServer>,
    _routes: [Port; 3],
}

impl NatsCluster {
    /// Starts the nodes, and waits until they have elected a leader.
    pub fn start() -> Result<Self, Error> {
        let routes = [Port::claim()?, Port::claim()?, Port::claim()?];
        let peers = routes.each_ref().map(|route| format!("\"nats://{}\"", route.address())).join(", ");
        let mut nodes = Vec::new();
        for (index, route) in routes.iter().enumerate() {
            let listen = route.address();
            nodes.push(NatsServer::start_with(&format!(
                "server_name: node{index}\ncluster {{ name: lockstep, listen: \"{listen}\", routes: [{peers}] }}"
            ))?);
        }
        // Only the leader is sure to log the election.
        let (first, others) = nodes.split_first_mut().expect("there are three");
        let is_leader = |log: &str| log.contains("Self is new JetStream cluster metadata leader");
        first.wait_until(|log| is_leader(log) || others.iter().any(|other| is_leader(&other.log())))?;
        Ok(Self { nodes, _routes: routes })
    }

    /// Every node's URL, separated by commas.
    pub fn url(&self) -> String {
        self.nodes.iter().map(NatsServer::url).collect::<Vec<_>>().join(",")
    }

    /// The nodes, whose server names are `node0`, `node1` and `node2`.
    pub fn nodes(&self) -> &[NatsServer] {
        &self.nodes
    }

    /// The nodes, to kill or restart.
    pub fn nodes_mut(&mut self) -> &mut [NatsServer] {
        &mut self.nodes
    }
}
