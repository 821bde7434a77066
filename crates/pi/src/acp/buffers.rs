//! Passes the file tools' questions about unsaved buffers on to the editor.

use std::rc::Rc;

use agent_client_protocol_schema::v1 as acp;
use coding_agent::api::BufferRequest;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::spawn_local;

use crate::acp::client::Client;

pub(super) async fn relay(client: Rc<Client>, session: acp::SessionId, mut requests: mpsc::Receiver<BufferRequest>) {
    while let Some(request) = requests.recv().await {
        spawn_local(pass_on(client.clone(), session.clone(), request));
    }
}

async fn pass_on(client: Rc<Client>, session: acp::SessionId, request: BufferRequest) {
    match request {
        BufferRequest::Read(path, mut reply) if path.to_str().is_some() => {
            let request = acp::ReadTextFileRequest::new(session, path);
            tokio::select! {
                answer = client.request::<acp::ReadTextFileResponse>("fs/read_text_file", request) => {
                    answer.map(|answer| reply.send(answer.content));
                }
                () = reply.closed() => {}
            }
        }
        BufferRequest::Write(path, text, mut reply) if client.abilities.get().writes_buffers => tokio::select! {
            _ = client.request::<Value>("fs/write_text_file", acp::WriteTextFileRequest::new(session, path, text)) => {}
            () = reply.closed() => {}
        },
        _ => {}
    }
}
