//! Runs scenarios in virtual time, and compares them with answers known from theory.

mod controllers;
mod faults;
mod hidden_failures;
mod judging;
mod library;
mod limits_and_caches;
mod protections;
mod queueing;
mod queues;
mod random;
mod searches;
mod stops;
mod support;
mod verdict_classes;
mod verdicts;
