//! Tests of the analyses through their public interface.

mod allocation;
mod graphs;
mod loops;
mod rdf;
mod virtuals;
