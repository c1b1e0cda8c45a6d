package heapfit.subjects;

import heapfit.Setup;

/** Where a Redis server is and how to sign in. A user or a password that is not needed is null. */
record Login(String host, int port, int database, String user, String password) {
  static final int TIMEOUT_MILLIS = 60_000;

  static Login of(Setup setup) {
    String address = setup.option("address");
    int colon = address.lastIndexOf(':');
    return new Login(
        address.substring(0, colon),
        Integer.parseInt(address.substring(colon + 1)),
        (int) setup.number("database"),
        orNull(setup.option("user")),
        orNull(System.getenv("HEAPFIT_REDIS_PASSWORD")));
  }

  private static String orNull(String text) {
    return text == null || text.isEmpty() ? null : text;
  }
}
