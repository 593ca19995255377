//! A web server with a thread for each connection, which counts the words of each request.
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

#[inline(never)]
fn count_words(request: &str) -> String {
    let mut counts = BTreeMap::new();
    for round in 0..20 {
        for word in request.split_whitespace() {
            *counts.entry(format!("{}-{}", word, round % 7)).or_insert(0) += 1;
        }
    }
    format!("{:?}", counts)
}

fn serve(mut stream: TcpStream) -> Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let mut request = String::new();
    while reader.read_line(&mut request)? > 0 {
        if request.ends_with("\r\n\r\n") {
            let body = count_words(&request);
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all((head + &body).as_bytes())?;
            request.clear();
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    for stream in TcpListener::bind("127.0.0.1:8080")?.incoming() {
        let stream = stream?;
        thread::spawn(move || serve(stream));
    }
    Ok(())
}
