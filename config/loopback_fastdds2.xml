<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS 2 (Humble, Jazzy) for network:=local. It sends to 127.0.0.1 and listens there, and nowhere else. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <maxInitialPeersRange>32</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="local" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <builtin>
          <discovery_config><leaseAnnouncement><sec>1</sec><nanosec>0</nanosec></leaseAnnouncement></discovery_config>
          <!-- A unicast locator, even an empty one, turns multicast discovery off. -->
          <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
          <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
        </builtin>
      </rtps>
    </participant>
    <!-- A lost packet is sent again within 0.1 s, and not after the default 3 s. -->
    <data_writer profile_name="prompt" is_default_profile="true">
      <times><heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod></times>
    </data_writer>
  </profiles>
</dds>
