mod output;
mod process;
