"""Door and enrolment state machines and the access policy, without IO."""
