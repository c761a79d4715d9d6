//! A TCP proxy between an instance and a server, which a test can cut, freeze or slow down.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, Weak};
use std::thread;
use std::time::Duration;

use inlockstep_sandbox::Port;

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Open { delay: Duration },
    Frozen,
    Deaf,
    CutAt(&'static str),
    Cut,
    Dropped,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToServer,
    ToClient,
}

struct Wire {
    condition: Mutex<Condition>,
    changed: Condvar,
    sockets: Mutex<Vec<Weak<TcpStream>>>,
}

/// It runs on threads of its own, so it carries on while a test blocks.
pub struct Link {
    wire: Arc<Wire>,
    target: SocketAddr,
    port: Port,
}

impl Link {
    pub fn to(target: SocketAddr) -> Self {
        let port = Port::claim().unwrap();
        let listener = TcpListener::bind(port.address()).unwrap();
        let condition = Mutex::new(Condition::Open { delay: Duration::ZERO });
        let wire = Arc::new(Wire { condition, changed: Condvar::new(), sockets: Mutex::default() });
        let accepting = wire.clone();
        thread::spawn(move || accepting.accept(&listener, target));
        Self { wire, target, port }
    }

    /// The server's `url`, changed to go through this link.
    pub fn reroute(&self, url: &str) -> String {
        url.replace(&self.target.to_string(), &self.port.address().to_string())
    }

    /// Closes every connection, with whatever it held back, and each new one.
    pub fn cut(&self) {
        self.set(Condition::Cut);
    }

    /// Closes a connection when its client sends `text`, which the server never gets.
    pub fn cut_at(&self, text: &'static str) {
        self.set(Condition::CutAt(text));
    }

    /// Holds back all bytes and closes nothing, as a network that drops packets does.
    pub fn freeze(&self) {
        self.set(Condition::Frozen);
    }

    /// Holds back only what the server sends: requests take effect, and their answers do not come.
    pub fn deafen(&self) {
        self.set(Condition::Deaf);
    }

    pub fn delay(&self, delay: Duration) {
        self.set(Condition::Open { delay });
    }

    pub fn heal(&self) {
        self.delay(Duration::ZERO);
    }

    fn set(&self, new: Condition) {
        let mut condition = self.wire.condition.lock().unwrap();
        *condition = new;
        if matches!(new, Condition::Cut | Condition::Dropped) {
            for socket in self.wire.sockets.lock().unwrap().drain(..).filter_map(|socket| socket.upgrade()) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.wire.changed.notify_all();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.set(Condition::Dropped);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.port.address());
    }
}

impl Wire {
    fn accept(self: Arc<Self>, listener: &TcpListener, target: SocketAddr) {
        for client in listener.incoming().flatten() {
            let condition = self.condition.lock().unwrap();
            match *condition {
                Condition::Dropped => return,
                Condition::Cut => continue,
                Condition::Open { .. } | Condition::Frozen | Condition::Deaf | Condition::CutAt(_) => {}
            }
            let Ok(server) = TcpStream::connect(target) else { continue };
            let (client, server) = (Arc::new(client), Arc::new(server));
            for (from, to, direction) in
                [(client.clone(), server.clone(), Direction::ToServer), (server, client, Direction::ToClient)]
            {
                let _ = to.set_nodelay(true);
                self.sockets.lock().unwrap().push(Arc::downgrade(&to));
                let wire = self.clone();
                thread::spawn(move || wire.carry(&from, &to, direction));
            }
        }
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, direction: Direction) {
        let holds_back = |condition: &mut Condition| {
            *condition == Condition::Frozen || (*condition == Condition::Deaf && direction == Direction::ToClient)
        };
        let mut buffer = vec![0; 256 * 1024];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let condition = *self.changed.wait_while(self.condition.lock().unwrap(), holds_back).unwrap();
            match (condition, direction) {
                (Condition::Open { delay }, _) => thread::sleep(delay),
                (Condition::CutAt(text), Direction::ToServer)
                    if buffer[..length].windows(text.len()).any(|bytes| bytes == text.as_bytes()) =>
                {
                    break;
                }
                _ => {}
            }
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }
}
