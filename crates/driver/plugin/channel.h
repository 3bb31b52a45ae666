// The socket to mirlathe. A message is a line `KIND POINT FUNCTION LENGTH`, and then LENGTH bytes.
// `src/plugin/channel.rs` is the other end, and lists the kinds.

#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <cerrno>
#include <string>
#include <sys/socket.h>
#include <unistd.h>

namespace mirlathe {
using namespace llvm;

class Channel {
public:
  explicit Channel(int Socket) : Socket(Socket) {}

  void send(StringRef Kind, unsigned Point, unsigned Function, StringRef Text) const {
    write((Kind + " " + Twine(Point) + " " + Twine(Function) + " " + Twine(Text.size()) + "\n")
              .str());
    write(Text);
  }

  /// The text of the next message, which must be of `Kind`. Any other ends the compile: mirlathe
  /// has then said why.
  std::string receive(StringRef Kind) const {
    std::string Line;
    while (Line.empty() || Line.back() != '\n')
      Line += read(1);
    size_t Length = 0;
    if (StringRef(Line).split(' ').first != Kind ||
        StringRef(Line).trim().rsplit(' ').second.getAsInteger(10, Length))
      quit();
    return read(Length);
  }

  /// Ends the compile, and leaves it to mirlathe to give the cause.
  [[noreturn]] void fail(const Twine &Cause) const {
    send("error", 0, 0, Cause.str());
    quit();
  }

private:
  /// The handlers remove the unfinished output.
  [[noreturn]] static void quit() {
    sys::RunInterruptHandlers();
    _exit(1);
  }

  static size_t progress(ssize_t Count) {
    if (Count > 0 || (Count < 0 && errno == EINTR))
      return Count > 0 ? Count : 0;
    errs() << "error: the connection to mirlathe is lost\n";
    quit();
  }

  void write(StringRef Bytes) const {
    while (!Bytes.empty())
      Bytes = Bytes.drop_front(progress(::send(Socket, Bytes.data(), Bytes.size(), MSG_NOSIGNAL)));
  }

  std::string read(size_t Length) const {
    std::string Bytes(Length, '\0');
    for (size_t Done = 0; Done < Length;)
      Done += progress(::read(Socket, &Bytes[Done], Length - Done));
    return Bytes;
  }

  int Socket;
};

} // namespace mirlathe
