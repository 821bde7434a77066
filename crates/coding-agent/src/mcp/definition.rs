//! What says how to reach a server.

/// A server that a front end brings, such as an editor's. Its values are used as they are.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub address: Address,
}

#[derive(Clone, PartialEq)]
pub enum Address {
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Http { url: String, headers: Vec<(String, String)> },
}

/// An address may hold keys.
impl std::fmt::Debug for Server {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Server").field("name", &self.name).finish_non_exhaustive()
    }
}
