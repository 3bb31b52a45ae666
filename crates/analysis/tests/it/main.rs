//! Tests of the analyses through their public interface.

mod rdf;
